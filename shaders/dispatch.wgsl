// The shader of a dispatch: several tasks, each a fused kernel.
// Independent tasks take ranges of the workgroups (horizontal fusion). In a chain, every workgroup instead runs all
// the tasks in turn, on its own few rows of the batch.
{% include "bindings.wgsl" %}
{% include "types.wgsl" %}
{% include "math/common.wgsl" %}
{% include "math/random.wgsl" %}
{% include "math/examples.wgsl" %}
{% include "math/activation.wgsl" %}
{% include "math/latent.wgsl" %}
{% include "math/likelihood.wgsl" %}
{% include "math/tables.wgsl" %}
{% include "math/optimiser.wgsl" %}

{% if SCRATCH_LENGTH %}
var<workgroup> scratch: array<vec4f, SCRATCH_LENGTH>;
{% endif %}
{% if ACTIVATIONS_LENGTH %}
// What a chain's tasks pass on. Storage would have to be coherent, and would cost a trip through the cache.
var<workgroup> activations: array<vec4f, ACTIVATIONS_LENGTH>;
{% endif %}
{% if F16_TILES_LENGTH %}
var<workgroup> f16_tiles: array<{{ f16_element }}, F16_TILES_LENGTH>;
var<workgroup> sums: array<f32, SUMS_LENGTH>;
var<private> subgroup: u32;
{% endif %}

// The workgroups of the dispatch that this launch runs, and among how many CPU threads they are interleaved.
struct Launch {
    first: u32,
    stop: u32,
    interleave: u32,
    tasks: u32,
{% block table %}{% endblock %}
}
{% if only_launch %}
const launch = Launch({{ only_launch | join(", ") }});
{% else %}
@group(2) @binding(0) var<uniform> launch: Launch;
{% endif %}

{{ functions }}
{% block declarations %}{% endblock %}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(local_invocation_index) thread: u32,
{% if F16_TILES_LENGTH %}
    @builtin(subgroup_id) subgroup_id: u32,
{% endif %}
) {
    var group = launch.first + id.x * launch.interleave + id.y;
{% for _ in arenas if lazy_descriptors %}
    // Adds nothing. But lavapipe looks a buffer up where it is first used, and is slow ever after if that is in a loop.
    group += u32(arrayLength(&arena{{ loop.index0 }}) == 0u);
{% endfor %}
{% if F16_TILES_LENGTH %}
    subgroup = subgroup_id;
{% endif %}
    if group >= launch.stop { return; }
{% block tasks %}
{% for task in tasks %}
{% if chained %}
    for (var tile = 0u; tile < {{ task.repeats }}u; tile++) { task_{{ loop.index0 }}(group * {{ task.repeats }}u + tile, thread); }
{% if ACTIVATIONS_LENGTH %}
    workgroupBarrier();
{% endif %}
{% else %}
    {{ "if" if loop.first else "else if" }} group < {{ task.stop }}u { task_{{ loop.index0 }}(group - {{ task.first }}u, thread); }
{% endif %}
{% endfor %}
{% endblock %}
}
