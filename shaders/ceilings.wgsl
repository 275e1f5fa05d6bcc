// Baselines for `elbo bench kernels`: what the device does at best, and a matrix product at its plainest.
// The inputs start at element 0 of the one arena, and the results, which the host checks, follow them.
{% include "bindings.wgsl" %}

fn load(at: u32) -> vec4f { return unpack(arena0[at]); }

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) local_thread: u32,
) {
    let group = id.y * grid.x + id.x;
    let thread = group * THREADS + local_thread;
{% if kernel == "multiply_add" %}
    // x <- x * gain + offset, with no loads, on enough independent vec4s to hide the latency of each.
    let gain = load(0u);
    let offset = load(1u);
{% for i in range(accumulators) %}
    var x{{ i }} = vec4f(f32(thread + {{ i }}u));
{% endfor %}
    for (var iteration = 0u; iteration < ITERATIONS; iteration++) {
{% for _ in range(unroll) %}{% for i in range(accumulators) %}
        x{{ i }} = fma(x{{ i }}, gain, offset);
{% endfor %}{% endfor %}
    }
    arena0[2u + thread] = pack(x0{% for i in range(1, accumulators) %} + x{{ i }}{% endfor %});
{% elif kernel == "copy" %}
    // Each thread copies ITERATIONS of the COUNT vec4s, next to those of its neighbours.
    for (var iteration = 0u; iteration < ITERATIONS; iteration++) {
        let at = (group * ITERATIONS + iteration) * THREADS + local_thread;
        if at < COUNT { arena0[COUNT + at] = arena0[at]; }
    }
{% else %}
    // C [ROWS, WIDTH] = A [ROWS, DEPTH] B [4 DEPTH, WIDTH], in vec4s, and one vec4 of C a thread.
    if thread >= ROWS * WIDTH { return; }
    var sum = vec4f();
    for (var k = 0u; k < DEPTH; k++) {
        let a = load(thread / WIDTH * DEPTH + k);
        let b = ROWS * DEPTH + k * (4 * WIDTH) + thread % WIDTH;
        sum += a.x * load(b) + a.y * load(b + WIDTH) + a.z * load(b + 2 * WIDTH) + a.w * load(b + 3 * WIDTH);
    }
    arena0[ROWS * DEPTH + 4 * DEPTH * WIDTH + thread] = pack(sum);
{% endif %}
}
