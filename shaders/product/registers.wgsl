{% from "product/macros.wgsl" import declare, multiply_blocks, store_all %}
// C = A B with register tiles: every thread loads its own operands straight from storage.
// With one thread along a side of the tile, that operand's addresses are the same for the whole workgroup, which
// software drivers load cheaply. On a GPU it serves products too short to repay staging.

fn task(group: u32, thread: u32) {
    let tile = tile_of(group);
    let worker = worker_of(thread);
{{ declare(accumulators, "Block()") }}
{% for i in range(BLOCKS_M) %}
    let offsets_a{{ i }} = block_offsets_a(tile.corner.x + worker.m + {{ i }} * WORKERS_M, tile.batch);
{% endfor %}
{% for i in range(BLOCKS_N) %}
    let offsets_b{{ i }} = block_offsets_b(tile.corner.y + worker.n + {{ i }} * WORKERS_N, tile.batch);
{% endfor %}
    // Loops test at their end: lavapipe runs what follows a `break` once more, with every lane masked.
    var iteration = 0u;
    while worker.has_work {
        // The mask changes nothing, but its bound spares a software driver a check at every load.
        let first_k = ((tile.split * size.iterations + (iteration & 0xffffu)) * WORKERS_K + worker.k) * UNROLL;
{% for i in range(UNROLL) %}
        {
            let k = first_k + {{ i }}u;
{% call(block) multiply_blocks(order, "multiply_add") %}load_block_{{ block.operand }}(offsets_{{ block.name }}, k, tile.batch){% endcall %}
        }
{% endfor %}
        iteration++;
        if iteration == size.iterations { break; }
    }
{{ store_all(accumulators) }}
}
