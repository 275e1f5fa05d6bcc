// Sums [outer, depth, inner] over the depth; a soft sum is -log(sum(exp(-x))).
// A workgroup has `across` outputs, and its other threads take slices of the depth, which merge
// pairwise in a fixed order. `fold` also merges the four lanes, and leaves the result in each.
{% from "loops/blocks.wgsl" import digit %}
{% set merge, slices = "soft_minimum" if soft else "add", threads // across %}

fn task$(group: u32, thread: u32) {
    let output = group % size.column_tiles * {{ across }}u + thread % {{ across }}u;
    let split = group / size.column_tiles;
    let slice = {{ digit("thread", across, slices) }};
    let inside = output < size.outputs;
    let cell = guarded(cell_at(split * size.outputs + output, size.width, inside), slice == 0u);
    let fetched = fetch$(cell);
    let first = size.a_offset + output / size.n * size.a_side + output % size.n;
    var total = vec4f({{ "HUGE" if soft else "" }});
    for (var iteration = 0u; iteration < size.iterations; iteration++) {
{% for step in range(unroll) %}
        let k{{ step }} = ((split * size.iterations + iteration) * {{ unroll }}u + {{ step }}u) * {{ slices }}u + slice;
        let present{{ step }} = inside & (k{{ step }} < size.a_depth);
        var term{{ step }} = unpack(arena{{ arena }}[select(0u, first + k{{ step }} * size.a_pitch, present{{ step }})]);
{% if soft %}
        let counts{{ step }} = vec4(present{{ step }}) & features_among(k{{ step }} % size.period, size.used, {{ lane_step }}u);
        term{{ step }} = select(vec4f(HUGE), term{{ step }}, counts{{ step }});
{% endif %}
{% endfor %}
{% for step in range(unroll) %}
        total = {{ merge }}(total, term{{ step }});
{% endfor %}
    }
{% if slices > 1 %}
    for (var rest = {{ slices // 2 }}u; rest > 0u; rest /= 2u) {
        if slice >= rest && slice < rest * 2u { scratch[thread] = total; }
        workgroupBarrier();
        if slice < rest { total = {{ merge }}(total, scratch[thread + rest * {{ across }}u]); }
    }
{% endif %}
{% if fold %}
    total = {{ merge }}(total, total.zwxy);
    total = {{ merge }}(total, total.yxwz).xxxx;
{% endif %}
    if cell.inside { finish$(cell, fetched, total); }
}
