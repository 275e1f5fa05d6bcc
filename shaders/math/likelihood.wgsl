// -log p(x | z) of each cell, and its gradients. The target x comes last. A missing cell gives zero.

// Binary cross-entropy on logits, safe for any size of logit.
fn bernoulli(logit: vec4f, x: vec4f) -> vec4f {
    return if_present(x, max(logit, vec4f()) - logit * if_present(x, x) + softplus_tail(logit));
}
fn bernoulli_gradient(upstream: vec4f, logit: vec4f, x: vec4f) -> vec4f {
    return upstream * if_present(x, sigmoid_value(logit) - x);
}

const LOG_TWO_PI = 1.837877066;

fn scaled_square(mean: vec4f, log_variance: vec4f, x: vec4f) -> vec4f {
    let error = if_present(x, mean - x);
    return error * error * exp(-log_variance);
}

// ((x - mean)^2 / c + log(2 pi c)) / 2
fn gaussian(mean: vec4f, log_variance: vec4f, x: vec4f) -> vec4f {
    return if_present(x, 0.5 * (scaled_square(mean, log_variance, x) + log_variance + LOG_TWO_PI));
}
fn gaussian_mean_gradient(upstream: vec4f, mean: vec4f, log_variance: vec4f, x: vec4f) -> vec4f {
    return upstream * if_present(x, mean - x) * exp(-log_variance);
}
fn gaussian_variance_gradient(upstream: vec4f, mean: vec4f, log_variance: vec4f, x: vec4f) -> vec4f {
    return if_present(x, upstream * 0.5 * (1.0 - scaled_square(mean, log_variance, x)));
}

// Moves the variance towards the batch's mean squared error, which the gradient gives: it is
// `cells` (1 - error / variance) / 2.
// Adam would take a thousand steps for what this does in twenty. Missing cells only shorten the step.
fn follow_squared_error(log_variance: vec4f, gradient: vec4f, cells: f32) -> vec4f {
    let momentum = min(clamp(20.0 / uniforms.step, uniforms.rate, 100.0 * uniforms.rate), 0.5);
    // 2 atanh(t) is log((1 + t) / (1 - t)). Its series stays exact for the tiny changes that `log` would round away.
    let change = -2.0 * momentum * gradient / cells;
    let t = change / (2.0 + change);
    return log_variance + select(log(1.0 + change), 2.0 * t * (1.0 + t * t / 3.0), abs(t) < vec4f(0.01));
}
