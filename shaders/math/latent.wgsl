// The Gaussian posterior. A vec4 of heads is (mu, log sigma^2) of two latents; what has one value
// a latent, such as z, keeps the lanes of mu, so that every formula here is pointwise.

fn log_variance(heads: vec4f) -> vec2f { return clamp(heads.yw, vec2f(-30.0), vec2f(10.0)); }
fn in_even_lanes(x: vec2f) -> vec4f { return vec4f(x.x, 0.0, x.y, 0.0); }

// Interleaves the gradients with respect to mu and log sigma^2; the latter stops at the clamp.
fn heads_gradient(upstream: vec4f, heads: vec4f, by_mean: vec2f, by_log_variance: vec2f) -> vec4f {
    let unclamped = select(vec2f(), by_log_variance, log_variance(heads) == heads.yw);
    return upstream.xxzz * vec4f(by_mean.x, unclamped.x, by_mean.y, unclamped.y);
}

fn scaled_noise(heads: vec4f, bits: vec4u) -> vec2f { return exp(0.5 * log_variance(heads)) * normal_noise(bits); }

// z = mu + sigma * noise
fn draw(heads: vec4f, bits: vec4u) -> vec4f { return in_even_lanes(heads.xz + scaled_noise(heads, bits)); }
fn draw_gradient(upstream: vec4f, heads: vec4f, bits: vec4u) -> vec4f {
    return heads_gradient(upstream, heads, vec2f(1.0), 0.5 * scaled_noise(heads, bits));
}

// KL to N(0, 1) = (mu^2 + sigma^2 - log sigma^2 - 1) / 2. A latent under its free bits gets no gradient.
fn kl(heads: vec4f, free_bits: f32) -> vec4f {
    let logarithm = log_variance(heads);
    return in_even_lanes(0.5 * (heads.xz * heads.xz + exp(logarithm) - logarithm - 1.0));
}
fn kl_gradient(upstream: vec4f, heads: vec4f, free_bits: f32) -> vec4f {
    let above_free_bits = select(vec4f(), upstream, vec4(free_bits == 0.0) | (kl(heads, free_bits) > vec4f(free_bits)));
    return heads_gradient(above_free_bits, heads, heads.xz, 0.5 * (exp(log_variance(heads)) - 1.0));
}

// log q(z) - log N(z; 0, 1) = (z^2 - noise^2 - log sigma^2) / 2, at the z that `draw` gives.
fn log_ratio(heads: vec4f, bits: vec4u) -> vec4f {
    let z = draw(heads, bits).xz;
    let noise = normal_noise(bits);
    return in_even_lanes(0.5 * (z * z - noise * noise - log_variance(heads)));
}
fn log_ratio_gradient(upstream: vec4f, heads: vec4f, bits: vec4u) -> vec4f {
    let z = draw(heads, bits).xz;
    return heads_gradient(upstream, heads, z, 0.5 * (z * scaled_noise(heads, bits) - 1.0));
}
