// Adam as in PyTorch, with betas 0.9 and 0.999. The host folds the bias corrections into the step's
// values. `lowest` bounds the weight from below, which is how a learned variance keeps its floor.

struct Adam {
    weight: vec4f,
    mean: vec4f,
    variance: vec4f,
}

fn adam(scaled_gradient: vec4f, weight: vec4f, old_mean: vec4f, old_variance: vec4f, lowest: f32) -> Adam {
    let gradient = scaled_gradient * now.gradient_scale;
    let mean = old_mean + (1.0 - {{ betas[0] }}) * (gradient - old_mean);
    let variance = old_variance + (1.0 - {{ betas[1] }}) * (gradient * gradient - old_variance);
    let moved = weight - now.step_size * mean / (sqrt(variance) * now.variance_correction + now.epsilon);
    // Unlike `max`, this lets a NaN through to be noticed.
    return Adam(select(moved, vec4f(lowest), moved < vec4f(lowest)), mean, variance);
}
