// What every dispatch binds. Tensors lie at constant offsets in the heaps; heap 0 holds the parameters.
// Element 0 of every heap stays zero, so that a guarded load needs no branch.

// Mirrors `kernels::StepUniform`.
struct Step {
    key: vec2u,
    picks: u32,
    live: u32,
    examples: u32,
    number: f32,
    beta: f32,
    gradient_scale: f32,
    step_size: f32,
    variance_correction: f32,
    epsilon: f32,
}

@group(0) @binding(0) var<uniform> now: Step;
// The batches' (example, label) pairs, then the examples themselves.
@group(0) @binding(1) var<storage, read> feed: array<u32>;
{% for heap in range(heaps) %}
@group(1) @binding({{ heap }}) var<storage, read_write> heap{{ heap }}: array<vec4f>;
{% endfor %}
