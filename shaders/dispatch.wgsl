// One dispatch: several tasks, each a main loop with its loads and its end.
// Independent tasks take ranges of workgroups. In a chain, every workgroup instead runs all the
// tasks in turn on its own few rows.
{% if cooperative %}
enable f16;
enable wgpu_cooperative_matrix;
{% endif %}

{% include "bindings.wgsl" %}
{% include "math/common.wgsl" %}
{% include "math/random.wgsl" %}
{% include "math/examples.wgsl" %}
{% include "math/activation.wgsl" %}
{% include "math/latent.wgsl" %}
{% include "math/likelihood.wgsl" %}
{% include "math/adam.wgsl" %}

{% if scratch %}
var<workgroup> scratch: array<vec4f, {{ scratch }}>;
{% endif %}
{% if cooperative %}
var<workgroup> halves: array<f16, {{ cooperative.halves }}>;
var<workgroup> sums: array<f32, {{ cooperative.sums }}>;
var<private> subgroup: u32;
{% endif %}

{% for task in tasks %}
{% set id = loop.index0 %}
{% set it = task.main %}
{% include "end.wgsl" %}
{% if it.product %}
{% include "operands.wgsl" %}
{% endif %}
{% include "loops/" ~ it.shader ~ ".wgsl" %}
{% endfor %}

@compute @workgroup_size({{ threads }})
fn main(
    @builtin(workgroup_id) place: vec3u,
    @builtin(local_invocation_index) thread: u32,
{% if cooperative %}
    @builtin(subgroup_id) subgroup_id: u32,
{% endif %}
) {
    var launched = place.y * {{ grid[0] }}u + place.x;
{% if software %}
    // No heap is empty. But lavapipe finds a buffer where it is first used, and is slow ever after if that is in a loop.
{% for heap in range(heaps) %}
    if arrayLength(&heap{{ heap }}) == 0u { launched = OUTSIDE; }
{% endfor %}
{% endif %}
{% if hands > 1 %}
{% set each = (groups + hands - 1) // hands %}
    // A software driver gives each core one run of workgroups, so the tasks are dealt among the runs.
    let group = select(OUTSIDE, launched % {{ each }}u * {{ hands }}u + launched / {{ each }}u, launched < {{ each * hands }}u);
{% else %}
    let group = launched;
{% endif %}
{% if cooperative %}
    subgroup = subgroup_id;
{% endif %}
{% if chained %}
    if group < {{ groups }}u {
{% for task in tasks %}
{% set turns = task.groups // groups %}
{% if turns == 1 %}
        task{{ loop.index0 }}(group, thread);
{% else %}
        for (var turn = 0u; turn < {{ turns }}u; turn++) {
            task{{ loop.index0 }}(group * {{ turns }}u + turn, thread);
        }
{% endif %}
{% if not task.keeps_rows %}
        storageBarrier();
{% endif %}
{% endfor %}
    }
{% else %}
{% for task in tasks %}
    {{ "if" if loop.first else "else if" }} group < {{ task.first + task.groups }}u {
        task{{ loop.index0 }}(group - {{ task.first }}u, thread);
    }
{% endfor %}
{% endif %}
}
