// Yardsticks for `elbo bench kernels`: what the device does at best, and a product at its plainest.
// The inputs start at element 0 of the one arena, and the results, which the host checks, follow them.
{% include "bindings.wgsl" %}

fn load(at: u32) -> vec4f { return unpack(arena0[at]); }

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
{% set chains, iterations, unroll = sizes %}
    let gain = load(0u);
    let offset = load(1u);
{% for chain in range(chains) %}
    var x{{ chain }} = vec4f(f32(thread + {{ chain }}u));
{% endfor %}
    for (var iteration = 0u; iteration < {{ iterations }}u; iteration++) {
{% for repeat in range(unroll) %}{% for chain in range(chains) %}
        x{{ chain }} = fma(x{{ chain }}, gain, offset);
{% endfor %}{% endfor %}
    }
    arena0[2u + thread] = pack(x0{% for chain in range(1, chains) %} + x{{ chain }}{% endfor %});
{% elif kernel == "copy" %}
    // Each thread copies `iterations` of the `count` vec4s, next to those of its neighbours.
{% set count, iterations = sizes[0], sizes[1] %}
    for (var iteration = 0u; iteration < {{ iterations }}u; iteration++) {
        let at = (group * {{ iterations }}u + iteration) * {{ threads }}u + member;
        if at < {{ count }}u { arena0[{{ count }}u + at] = arena0[at]; }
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
    arena0[{{ m * k + 4 * k * n }}u + thread] = pack(sum);
{% endif %}
}
