// Reduces [outer, k, inner] vec4s over k, by a sum or a logsumexp.
// A workgroup has OUTPUTS outputs. Its other threads take SLICES slices of k, which merge pairwise in a fixed order.

{% if logsumexp %}
const IDENTITY = vec4f(-HUGE);
fn merge(a: vec4f, b: vec4f) -> vec4f { return logaddexp(a, b); }
{% else %}
const IDENTITY = vec4f();
fn merge(a: vec4f, b: vec4f) -> vec4f { return a + b; }
{% endif %}

fn load_term(first: u32, k: u32, wanted: bool) -> vec4f {
    let inside = wanted & (k < size.k);
    let address = first + k * size.k_stride;
    let value = {{ load }};
{% if logsumexp %}
    // Padding is zero, which a logsumexp would count.
    return select(IDENTITY, value, vec4(inside) & lanes_in_use(k % size.period, size.used, LANE_STEP));
{% else %}
    return value;
{% endif %}
}

fn task(group: u32, thread: u32) {
    let output = group % size.column_tiles * OUTPUTS + thread % OUTPUTS;
    let split = group / size.column_tiles;
    let slice = coordinate(thread, OUTPUTS, SLICES);
    let inside = output < size.outputs;
    let dst = guarded(destination_at(split * size.outputs + output, size.width, inside), slice == 0u);
    let fetched = fetch(dst);
    let first = size.offset + output / size.n * size.outer_stride + output % size.n;
    var total = IDENTITY;
    for (var iteration = 0u; iteration < size.iterations; iteration++) {
        let k = (split * size.iterations + iteration) * (UNROLL * SLICES) + slice;
{% for i in range(UNROLL) %}
        let term{{ i }} = load_term(first, k + {{ i }} * SLICES, inside);
{% endfor %}
{% for i in range(UNROLL) %}
        total = merge(total, term{{ i }});
{% endfor %}
    }
{% if SLICES > 1 %}
    for (var rest = u32(SLICES / 2); rest > 0u; rest /= 2u) {
        if slice >= rest && slice < rest * 2u { scratch[thread] = total; }
        workgroupBarrier();
        if slice < rest { total = merge(total, scratch[thread + rest * OUTPUTS]); }
    }
{% endif %}
{% if across_lanes %}
    total = merge(total, total.zwxy);
    total = merge(total, total.yxwz).xxxx;
{% endif %}
    if dst.inside { run_epilogue(dst, fetched, total); }
}
