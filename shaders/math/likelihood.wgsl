// -log p(x | z) of each cell, and its gradients. A missing cell gives zero.

// Binary cross-entropy on logits, safe for any size of logit.
fn bernoulli(logit: vec4f, x: vec4f) -> vec4f {
    return if_present(x, max(logit, vec4f()) - logit * if_present(x, x) + softplus_tail(logit));
}
fn bernoulli_gradient(upstream: vec4f, logit: vec4f, x: vec4f) -> vec4f {
    return upstream * if_present(x, sigmoid_value(logit) - x);
}

const LOG_TWO_PI = 1.837877066;

fn scaled_square(mean: vec4f, x: vec4f, log_variance: vec4f) -> vec4f {
    let error = if_present(x, mean - x);
    return error * error * exp(-log_variance);
}

// ((x - mean)^2 / c + log(2 pi c)) / 2
fn gaussian(mean: vec4f, x: vec4f, log_variance: vec4f) -> vec4f {
    return if_present(x, 0.5 * (scaled_square(mean, x, log_variance) + log_variance + LOG_TWO_PI));
}
fn gaussian_mean_gradient(upstream: vec4f, mean: vec4f, x: vec4f, log_variance: vec4f) -> vec4f {
    return upstream * if_present(x, mean - x) * exp(-log_variance);
}
fn gaussian_variance_gradient(upstream: vec4f, mean: vec4f, x: vec4f, log_variance: vec4f) -> vec4f {
    return if_present(x, upstream * 0.5 * (1.0 - scaled_square(mean, x, log_variance)));
}
