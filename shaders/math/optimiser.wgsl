// The optimiser's formulas. Each gives the next value of its first argument.

// Adam as in PyTorch. The host folds the bias corrections into the uniforms.
fn adam_mean(mean: vec4f, gradient: vec4f) -> vec4f { return mean + (1.0 - ADAM_BETA1) * (gradient - mean); }

fn adam_variance(variance: vec4f, gradient: vec4f) -> vec4f {
    return variance + (1.0 - ADAM_BETA2) * (gradient * gradient - variance);
}

fn adam_step(weight: vec4f, mean: vec4f, variance: vec4f, rate_scale: vec4f) -> vec4f {
    let step_size = uniforms.step_size * rate_scale.x;
    return weight - step_size * mean / (sqrt(variance) * uniforms.variance_correction + uniforms.epsilon);
}

fn adamw_step(weight: vec4f, mean: vec4f, variance: vec4f, rate_scale: vec4f, weight_decay: f32) -> vec4f {
    return adam_step(weight * (1.0 - uniforms.rate * rate_scale.x * weight_decay), mean, variance, rate_scale);
}

// Unlike `max`, this lets a NaN through to be noticed.
fn clamp_min(weight: vec4f, minimum: f32) -> vec4f { return select(weight, vec4f(minimum), weight < vec4f(minimum)); }

// As PyTorch's `clip_grad_norm_`.
fn clip_gradient(gradient: vec4f, squared_norm: vec4f, max_norm: f32) -> vec4f {
    return gradient * min(max_norm / (sqrt(squared_norm) + 1e-6), vec4f(1.0));
}

// It moves by 10 / step at first, and so forgets the untrained weights in a run of any length.
fn moving_average(average: vec4f, weight: vec4f, one_minus_decay: f32) -> vec4f {
    return average + clamp(10.0 / uniforms.step, one_minus_decay, 1.0) * (weight - average);
}
