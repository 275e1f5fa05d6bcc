// Yardsticks for `elbo bench kernels`: what the device does at best, and a product at its plainest.
// The inputs start at element 0 of the one heap, and the results, which the host checks, follow them.
{% include "bindings.wgsl" %}

fn load(at: u32) -> vec4f { return unpack(heap0[at]); }

@compute @workgroup_size({{ threads }})
fn main(
    @builtin(workgroup_id) place: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) member: u32,
) {
    let group = place.y * grid.x + place.x;
    let thread = group * {{ threads }}u + member;
{% if kernel == "multiply_add" %}
    // x <- x * gain + offset, with no loads, on enough independent vec4s to hide the latency of each.
{% set chains, turns, unroll = sizes %}
    let gain = load(0u);
    let offset = load(1u);
{% for chain in range(chains) %}
    var x{{ chain }} = vec4f(f32(thread + {{ chain }}u));
{% endfor %}
    for (var turn = 0u; turn < {{ turns }}u; turn++) {
{% for repeat in range(unroll) %}{% for chain in range(chains) %}
        x{{ chain }} = fma(x{{ chain }}, gain, offset);
{% endfor %}{% endfor %}
    }
    heap0[2u + thread] = pack(x0{% for chain in range(1, chains) %} + x{{ chain }}{% endfor %});
{% elif kernel == "copy" %}
    // Each thread copies `turns` of the `count` vec4s, next to those of its neighbours.
{% set count, turns = sizes[0], sizes[1] %}
    for (var turn = 0u; turn < {{ turns }}u; turn++) {
        let at = (group * {{ turns }}u + turn) * {{ threads }}u + member;
        if at < {{ count }}u { heap0[{{ count }}u + at] = heap0[at]; }
    }
{% else %}
    // C [M, N] = A [M, K] B [K, N], with N and K counted in vec4s, and one vec4 of C a thread.
{% set m, n, k = sizes %}
    if thread >= {{ m * n }}u { return; }
    var sum = vec4f();
    for (var quad = 0u; quad < {{ k }}u; quad++) {
        let a = load(thread / {{ n }}u * {{ k }}u + quad);
        let b = {{ m * k }}u + quad * {{ 4 * n }}u + thread % {{ n }}u;
        sum += a.x * load(b) + a.y * load(b + {{ n }}u) + a.z * load(b + {{ 2 * n }}u) + a.w * load(b + {{ 3 * n }}u);
    }
    heap0[{{ m * k + 4 * k * n }}u + thread] = pack(sum);
{% endif %}
}
