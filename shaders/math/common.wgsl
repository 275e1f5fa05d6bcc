// Small pieces that the other formulas share.

const LANES = vec4u(0u, 1u, 2u, 3u);
// Stands in for infinity, which Metal's fast math assumes away.
const HUGE = 3e38;

// Tested on the bits, for the same reason.
fn finite(x: vec4f) -> vec4<bool> {
    return (bitcast<vec4u>(x) & vec4u(0x7f800000u)) != vec4u(0x7f800000u);
}

// Features take every `step`th of the first `used` columns; the rest is padding, kept at zero.
fn features_among(quad: u32, used: u32, step: u32) -> vec4<bool> {
    return (quad * 4u + LANES < vec4u(used)) & (LANES % step == vec4u());
}

fn copy(x: vec4f) -> vec4f { return x; }
fn negate(x: vec4f) -> vec4f { return -x; }
fn add(a: vec4f, b: vec4f) -> vec4f { return a + b; }
fn subtract(a: vec4f, b: vec4f) -> vec4f { return a - b; }
fn square(x: vec4f) -> vec4f { return x * x; }
fn square_gradient(upstream: vec4f, x: vec4f) -> vec4f { return 2.0 * x * upstream; }

// exp(-|x|). Drivers scale the argument, which would overflow for HUGE. Unlike `min`, this lets a NaN through.
fn decay(x: vec4f) -> vec4f { return exp(-select(abs(x), vec4f(200.0), abs(x) > vec4f(200.0))); }

// log(1 + exp(-|x|)), the part of softplus that cannot overflow.
fn softplus_tail(x: vec4f) -> vec4f { return log(1.0 + decay(x)); }

// -log(exp(-a) + exp(-b))
fn soft_minimum(a: vec4f, b: vec4f) -> vec4f { return min(a, b) - softplus_tail(a - b); }
fn soft_minimum_gradient(upstream: vec4f, term: vec4f, total: vec4f) -> vec4f {
    return upstream * decay(min(total - term, vec4f()));
}

// The gradient of the objective by one of its terms. Rows past the end of a short batch get none.
fn seed(live: bool, weight: f32) -> vec4f { return vec4f(select(0.0, weight * {{ gradient_scale }}, live)); }

fn accumulate(x: vec4f, total: vec4f, live: bool) -> vec4f { return total + select(vec4f(), x, live); }
