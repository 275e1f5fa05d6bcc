// Yardsticks for `elbo bench kernels`: what the device does at best, and a product at its plainest.
// Each leaves a result that the host checks. Inputs start at element 0 of the one heap.
{% include "bindings.wgsl" %}

@compute @workgroup_size({{ threads }})
fn main(@builtin(global_invocation_id) place: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let thread = place.y * grid.x * {{ threads }}u + place.x;
{% if kernel == "multiply_add" %}
    // sizes[1] turns of 4 multiply-adds on each of 6 vec4s, with no loads: x <- x * heap[0] + heap[1].
    let gain = heap0[0];
    let step = heap0[1];
{% for chain in range(6) %}
    var x{{ chain }} = vec4f(f32(thread % 2u + {{ chain }}u));
{% endfor %}
    for (var turn = 0u; turn < {{ sizes[1] }}u; turn++) {
{% for repeat in range(4) %}{% for chain in range(6) %}
        x{{ chain }} = fma(x{{ chain }}, gain, step);
{% endfor %}{% endfor %}
    }
    heap0[2u + thread] = x0{% for chain in range(1, 6) %} + x{{ chain }}{% endfor %};
{% elif kernel == "copy" %}
    // Copies sizes[0] vec4s to just after them.
    if thread < {{ sizes[0] }}u { heap0[{{ sizes[0] }}u + thread] = heap0[thread]; }
{% else %}
    // C [M, N] = A [M, K] B [K, N], laid one after another, with one vec4 of output a thread.
{% set m, n, k = sizes[0], sizes[1] // 4, sizes[2] // 4 %}
    if thread >= {{ m * n }}u { return; }
    var sum = vec4f();
    for (var k = 0u; k < {{ 4 * k }}u; k++) {
        sum += heap0[thread / {{ n }}u * {{ k }}u + k / 4u][k % 4u] * heap0[{{ m * k }}u + k * {{ n }}u + thread % {{ n }}u];
    }
    heap0[{{ m * k + 4 * k * n }}u + thread] = sum;
{% endif %}
}
