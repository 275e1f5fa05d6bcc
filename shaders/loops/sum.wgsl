// Sums [outer, depth, inner] over the depth; a soft sum is -log(sum(exp(-x))).
// A workgroup has `across` outputs, and its other threads take slices of the depth, which merge
// pairwise in a fixed order. `fold` also merges the four lanes, and leaves the result in each.
{% from "accessors.wgsl" import element_or_zero, used_lanes, digit %}
{% set sum = it.reduction %}
{% set merge, slices = "soft_minimum" if sum.soft else "add", threads // it.across %}

fn task{{ id }}(group: u32, thread: u32) {
    let output = group % {{ it.tiles }}u * {{ it.across }}u + thread % {{ it.across }}u;
    let split = group / {{ it.tiles }}u;
    let slice = {{ digit("thread", it.across, slices) }};
    let inside = output < {{ it.outputs }}u;
    let fetched = fetch{{ id }}(select(0u, split * {{ it.outputs }}u + output, inside & (slice == 0u)));
    let first = output / {{ sum.inner }}u * {{ sum.depth * sum.inner }}u + output % {{ sum.inner }}u;
    var total = vec4f({{ "HUGE" if sum.soft else "" }});
    for (var turn = 0u; turn < {{ it.turns }}u; turn++) {
{% for step in range(it.unroll) %}
        let k{{ step }} = ((split * {{ it.turns }}u + turn) * {{ it.unroll }}u + {{ step }}u) * {{ slices }}u + slice;
        let present{{ step }} = inside & (k{{ step }} < {{ sum.depth }}u);
        var term{{ step }} = {{ element_or_zero(it.tensor, "first + k" ~ step ~ " * " ~ sum.inner ~ "u", "present" ~ step) }};
{% if sum.soft %}
        term{{ step }} = select(vec4f(HUGE), term{{ step }}, vec4(present{{ step }}){% if sum.lanes %} & {{ used_lanes(sum.lanes, "k" ~ step) }}{% endif %});
{% endif %}
{% endfor %}
{% for step in range(it.unroll) %}
        total = {{ merge }}(total, term{{ step }});
{% endfor %}
    }
{% if slices > 1 %}
    for (var rest = {{ slices // 2 }}u; rest > 0u; rest /= 2u) {
        if slice >= rest && slice < rest * 2u { scratch[thread] = total; }
        workgroupBarrier();
        if slice < rest { total = {{ merge }}(total, scratch[thread + rest * {{ it.across }}u]); }
    }
{% endif %}
{% if sum.fold %}
    total = {{ merge }}(total, total.zwxy);
    total = {{ merge }}(total, total.yxwz).xxxx;
{% endif %}
    if inside && slice == 0u { finish{{ id }}(fetched, total); }
}
