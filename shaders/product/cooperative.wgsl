{% from "product/macros.wgsl" import declare, multiply_blocks %}
// C = A B on matrix units (tensor cores), from f16 copies of the operands, accumulated in f32.
// A subgroup owns blocks of SIDE x SIDE outputs. Where subgroups are smaller than the plan allowed for, the spare
// ones repeat the work of the first and store the same values.

alias Accumulator = {{ matrix }}<f32, C>;
alias Matrix_a = {{ matrix }}<f16, A>;
alias Matrix_b = {{ matrix }}<f16, B>;

fn store_slot(slot: i32, value: vec4<f16>) {
{% if ELEMENTS_A_SLOT == 1 %}
    f16_tiles[slot] = value;
{% else %}
    f16_tiles[4 * slot] = value.x;
    f16_tiles[4 * slot + 1] = value.y;
    f16_tiles[4 * slot + 2] = value.z;
    f16_tiles[4 * slot + 3] = value.w;
{% endif %}
}

// Runs the epilogue on the block that each subgroup has just left in `sums`.
fn store_blocks(tile: TileIndex, thread: u32, first_row: u32, first_column: u32) {
    const BLOCK_WIDTH = SIDE / 4;
    const OUTPUTS = WORKERS_M * WORKERS_N * SIDE * BLOCK_WIDTH;
    workgroupBarrier();
    for (var output = thread; output < OUTPUTS; output += THREADS) {
        let owner = output / (SIDE * BLOCK_WIDTH);
        let row = owner / WORKERS_N * SIDE + output / BLOCK_WIDTH % SIDE;
        let column = owner % WORKERS_N * BLOCK_WIDTH + output % BLOCK_WIDTH;
        let dst = destination_of(tile, first_row + row, first_column + column);
        if dst.inside {
            let fetched = fetch(dst);
            var sum = vec4f();
            for (var slice = 0; slice < WORKERS_K; slice++) {
                let at = i32(output * 4u) + slice * (4 * OUTPUTS);
                sum += vec4f(sums[at], sums[at + 1], sums[at + 2], sums[at + 3]);
            }
            run_epilogue(dst, fetched, sum);
        }
    }
    workgroupBarrier();
}

{% macro multiply(k) %}
{% call(block) multiply_blocks(order, "coopMultiplyAdd") -%}
{% set it = block.operand -%}
    {{ matrix_loads[it] }}<Matrix_{{ it }}>(
                &f16_tiles[ELEMENTS_A_SLOT * block_slot_{{ it }}(slot_{{ it }}, {{ block.index }}, {{ k }})],
                u32(ELEMENTS_A_SLOT * ROW_SLOTS_{{ it }}))
{%- endcall %}
{% endmacro %}
fn task(group: u32, thread: u32) {
    let tile = tile_of(group);
    let worker = worker_of(subgroup);
{{ declare(accumulators, "Accumulator()") }}
{% include "product/pipeline.wgsl" %}

    // The accumulators move up one by one, so that the epilogue is compiled once.
    for (var index = 0u; index < BLOCKS_M * BLOCKS_N; index++) {
        // naga emits a store's inline operands after the store, so each is bound first.
        let value = {{ accumulators[0] }};
        let first_sum = subgroup % WORKERS * (SIDE * SIDE);
        let pitch = u32(SIDE);
        coopStoreT(value, &sums[first_sum], pitch);
        store_blocks(tile, thread, index / BLOCKS_N * (WORKERS_M * SIDE), index % BLOCKS_N * (WORKERS_N * SIDE / 4));
{% for name in accumulators[1:] %}
        {{ accumulators[loop.index0] }} = {{ name }};
{% endfor %}
    }
}
