// A dispatch: several tasks, each a main loop with its loads and its epilogue.
// Independent tasks take ranges of workgroups. In a chain, every workgroup instead runs all the
// tasks in turn on its own few rows.
{% if true in f16_arenas %}
enable f16;
{% endif %}
{% if memory.halves %}
enable wgpu_cooperative_matrix;
{% endif %}

{% include "bindings.wgsl" %}
{% include "tiles.wgsl" %}
{% include "math/common.wgsl" %}
{% include "math/random.wgsl" %}
{% include "math/examples.wgsl" %}
{% include "math/activation.wgsl" %}
{% include "math/latent.wgsl" %}
{% include "math/likelihood.wgsl" %}
{% include "math/adam.wgsl" %}

{% if memory.scratch %}
var<workgroup> scratch: array<vec4f, {{ memory.scratch }}>;
{% endif %}
{% if memory.activations %}
// What a chain's tasks hand on. Storage would have to be coherent, and would cost a trip through the cache.
var<workgroup> activations: array<vec4f, {{ memory.activations }}>;
{% endif %}
{% if memory.halves %}
var<workgroup> halves: array<{{ "vec4<f16>" if halves_in_fours else "f16" }}, {{ memory.halves * (1 if halves_in_fours else 4) }}>;
var<workgroup> sums: array<f32, {{ memory.sums }}>;
var<private> subgroup: u32;
{% endif %}

// The workgroups of the dispatch that this launch runs, and among how many runs they are interleaved.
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

{% for function in functions %}
{{ function }}

{% endfor %}
{% block declarations %}{% endblock %}
@compute @workgroup_size({{ threads }})
fn main(
    @builtin(workgroup_id) place: vec3u,
    @builtin(local_invocation_index) thread: u32,
{% if memory.halves %}
    @builtin(subgroup_id) subgroup_id: u32,
{% endif %}
) {
{% if lazy_descriptors %}
    // No arena is empty. But lavapipe finds a buffer where it is first used, and is slow ever after if that is in a loop.
    let empty = {% for arena in f16_arenas %}u32(arrayLength(&arena{{ loop.index0 }}) == 0u) | {% endfor %}0u;
    let group = launch.first + place.x * launch.interleave + place.y + empty;
{% else %}
    let group = launch.first + place.x * launch.interleave + place.y;
{% endif %}
{% if memory.halves %}
    subgroup = subgroup_id;
{% endif %}
    if group >= launch.stop { return; }
{% block tasks %}
{% for task in tasks %}
{% if chained %}
    for (var tile = 0u; tile < {{ task.repeats }}u; tile++) { task_{{ loop.index0 }}(group * {{ task.repeats }}u + tile, thread); }
{% if memory.activations %}
    workgroupBarrier();
{% endif %}
{% else %}
    {{ "if" if loop.first else "else if" }} group < {{ task.first + task.groups }}u { task_{{ loop.index0 }}(group - {{ task.first }}u, thread); }
{% endif %}
{% endfor %}
{% endblock %}
}
