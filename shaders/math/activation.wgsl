// Activations and their gradients. Gradients take the output y, so that the input need not be kept;
// only SiLU, which cannot be inverted, takes the input x.

fn relu_value(x: vec4f) -> vec4f { return max(x, vec4f()); }
fn relu_gradient(upstream: vec4f, y: vec4f) -> vec4f { return select(vec4f(), upstream, y > vec4f()); }

const LEAK = 0.01;
fn leaky_relu_value(x: vec4f) -> vec4f { return max(x, LEAK * x); }
fn leaky_relu_gradient(upstream: vec4f, y: vec4f) -> vec4f { return select(LEAK * upstream, upstream, y > vec4f()); }

// Some drivers divide two exponentials, which overflow for large arguments.
fn tanh_value(x: vec4f) -> vec4f { return tanh(clamp(x, vec4f(-15.0), vec4f(15.0))); }
fn tanh_gradient(upstream: vec4f, y: vec4f) -> vec4f { return upstream * (1.0 - y * y); }

fn sigmoid_value(x: vec4f) -> vec4f {
    let small = exp_minus_abs(x);
    return select(small, vec4f(1.0), x > vec4f()) / (1.0 + small);
}
fn sigmoid_gradient(upstream: vec4f, y: vec4f) -> vec4f { return upstream * y * (1.0 - y); }

fn silu_value(x: vec4f) -> vec4f { return x * sigmoid_value(x); }
fn silu_gradient(upstream: vec4f, x: vec4f) -> vec4f {
    let gate = sigmoid_value(x);
    return upstream * gate * (1.0 + x * (1.0 - gate));
}
