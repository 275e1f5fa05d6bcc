// What every dispatch binds. Tensors lie at constant offsets in a few large buffers, the arenas.
// Element 0 of every arena stays zero, so that a predicated load needs no branch.

// `StepUniforms` in `src/kernels/uniforms.rs` explains each field.
struct Uniforms {
    key: vec2u,
    first_index: u32,
    first_example: u32,
    batch_size: u32,
    inverse_batch_size: f32,
    steps_since_readback: f32,
    beta: f32,
    step: f32,
    rate: f32,
    step_size: f32,
    variance_correction: f32,
    epsilon: f32,
}

@group(0) @binding(0) var<uniform> uniforms: Uniforms;
// The batches' (example, label) pairs, then the examples themselves.
@group(0) @binding(1) var<storage, read> feed: array<u32>;

{% if paired_floats %}
// Software drivers move a vector one component at a time, and a 64-bit one costs no more.
alias Stored = vec2<u64>;
fn unpack(words: Stored) -> vec4f { return bitcast<vec4f>(vec4u(vec2u(words), vec2u(words >> vec2u(32u)))).xzyw; }
fn pack(x: vec4f) -> Stored { return Stored(bitcast<vec2u>(x.xz)) | (Stored(bitcast<vec2u>(x.yw)) << vec2u(32u)); }
{% else %}
alias Stored = vec4f;
fn unpack(x: Stored) -> vec4f { return x; }
fn pack(x: vec4f) -> Stored { return x; }
{% endif %}

{% for element in arenas %}
@group(1) @binding({{ loop.index0 }}) var<storage, read_write> arena{{ loop.index0 }}: array<{{ element }}>;
{% endfor %}
{% if uses_f16 %}

fn saturate_to_f16(x: vec4f) -> vec4<f16> { return vec4<f16>(clamp(x, vec4f(-65504.0), vec4f(65504.0))); }
{% endif %}
