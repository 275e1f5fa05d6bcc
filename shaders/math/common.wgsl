// The general pointwise ops, and small pieces that the other formulas share.

const LANES = vec4u(0u, 1u, 2u, 3u);
// Stands in for infinity, which Metal's fast math assumes away.
const HUGE = 3e38;

// Tested on the bits, for the same reason.
fn finite(x: vec4f) -> vec4<bool> {
    return (bitcast<vec4u>(x) & vec4u(0x7f800000u)) != vec4u(0x7f800000u);
}

// Features take every `step`th of a pixel's first `used` floats; the rest is padding, kept at zero.
fn lanes_in_use(column: u32, used: u32, step: u32) -> vec4<bool> {
    return (column * 4u + LANES < vec4u(used)) & (LANES % step == vec4u());
}

// Through a call, so that an op on a constant is no constant expression, which would have to be finite to compile.
fn literal(value: f32) -> vec4f { return vec4f(value); }

// `abs`, `exp`, `log`, `sign` and `sqrt` are WGSL's own.
fn copy(x: vec4f) -> vec4f { return x; }
fn detach(x: vec4f) -> vec4f { return x; }
fn splat(x: vec4f) -> vec4f { return x.xxxx; }
fn add(a: vec4f, b: vec4f) -> vec4f { return a + b; }
fn subtract(a: vec4f, b: vec4f) -> vec4f { return a - b; }
fn multiply(a: vec4f, b: vec4f) -> vec4f { return a * b; }
fn divide(a: vec4f, b: vec4f) -> vec4f { return a / b; }
fn square(x: vec4f) -> vec4f { return x * x; }
fn divide_by_batch_size(x: vec4f) -> vec4f { return x * uniforms.inverse_batch_size; }

// Zeroes the rows past the end of a short batch.
fn mask_rows(x: vec4f, in_batch: bool) -> vec4f { return select(vec4f(), x, in_batch); }
fn accumulate(total: vec4f, x: vec4f, in_batch: bool) -> vec4f { return total + mask_rows(x, in_batch); }

// A gather's index counts floats along the source's row, and is negative where the result is zero.
fn gathered_column(index: f32) -> u32 { return u32(max(index, 0.0)) / 4u; }

// `a` to `d` are the vec4s at the four gathered columns.
fn gather(a: vec4f, b: vec4f, c: vec4f, d: vec4f, indices: vec4f) -> vec4f {
    let lanes = vec4u(max(indices, vec4f())) % 4u;
    let by_lane = transposed(Block(a, b, c, d));
    let odd = lanes % 2u == vec4u(1u);
    let value = select(select(by_lane[0], by_lane[1], odd), select(by_lane[2], by_lane[3], odd), lanes > vec4u(1u));
    return select(vec4f(), value, indices >= vec4f());
}

// exp(-|x|). Drivers scale the argument, which would overflow for HUGE. Unlike `min`, this lets a NaN through.
fn exp_minus_abs(x: vec4f) -> vec4f { return exp(-select(abs(x), vec4f(200.0), abs(x) > vec4f(200.0))); }

// log(1 + exp(-|x|)), the part of softplus that cannot overflow.
fn softplus_tail(x: vec4f) -> vec4f { return log(1.0 + exp_minus_abs(x)); }

fn logaddexp(a: vec4f, b: vec4f) -> vec4f { return max(a, b) + softplus_tail(a - b); }
fn logsumexp_gradient(upstream: vec4f, term: vec4f, total: vec4f) -> vec4f {
    return upstream * exp_minus_abs(min(term - total, vec4f()));
}
