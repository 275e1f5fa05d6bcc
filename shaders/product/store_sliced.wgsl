// Sliced-K: the workers along K add up their blocks through workgroup memory, in a fixed order. Then all threads
// share the epilogue.

const SLICE_OUTPUTS = 4 * WORKERS_M * WORKERS_N;

fn slice_cell(tile: TileIndex, first_row: u32, first_column: u32, output: u32) -> Destination {
    return guarded(destination_of(tile, first_row + output / WORKERS_N, first_column + output % WORKERS_N), output < SLICE_OUTPUTS);
}

fn sum_slices(output: u32) -> vec4f {
    var sum = scratch[output];
    for (var slice = 1; slice < WORKERS_K; slice++) { sum += scratch[i32(output) + slice * SLICE_OUTPUTS]; }
    return sum;
}

fn store_block(tile: TileIndex, worker: Worker, first_row: u32, first_column: u32, sums: Block) {
{% for i in range(outputs_a_thread) %}
    let output{{ i }} = worker.index + {{ i }} * THREADS;
    let dst{{ i }} = slice_cell(tile, first_row, first_column, output{{ i }});
    let fetched{{ i }} = fetch(dst{{ i }});
{% endfor %}
    if worker.has_work {
        let first = i32(worker.k * SLICE_OUTPUTS + worker.m * (4 * WORKERS_N) + worker.n);
        scratch[first] = sums[0];
        scratch[first + WORKERS_N] = sums[1];
        scratch[first + 2 * WORKERS_N] = sums[2];
        scratch[first + 3 * WORKERS_N] = sums[3];
    }
    workgroupBarrier();
{% for i in range(outputs_a_thread) %}
    if dst{{ i }}.inside { run_epilogue(dst{{ i }}, fetched{{ i }}, sum_slices(output{{ i }})); }
{% endfor %}
    workgroupBarrier();
}
