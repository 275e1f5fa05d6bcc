// A pointwise kernel: an epilogue with no main loop.
fn task(group: u32, thread: u32) {
{% if keeps_rows %}
    // A thread takes four rows, as it does in its chain's products.
    let first = (group * THREADS + thread) * 4u;
    for (var row = first; row < min(first + 4u, size.m); row++) {
        for (var column = 0u; column < size.width; column++) {
            let dst = Destination(row * size.width + column, row, column, column, true);
            run_epilogue(dst, fetch(dst), vec4f());
        }
    }
{% else %}
    // A workgroup takes `span` consecutive vec4s.
    let stop = min((group + 1u) * size.span, size.outputs);
    for (var index = group * size.span + thread; index < stop; index += THREADS) {
        let dst = destination_at(index, size.width, true);
        run_epilogue(dst, fetch(dst), vec4f());
    }
{% endif %}
}
