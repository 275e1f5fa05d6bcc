{% include "operands.wgsl" %}
{% from "loops/blocks.wgsl" import start, multiply_all, finish_all %}
{% from "loops/staging.wgsl" import staged_loop, slot %}

// C = A B with tiles in workgroup memory, the main loop for GPUs.
// An operand whose vec4s run along the depth is kept as four planes, one for each row of a block,
// with an odd pitch: nothing is transposed, every access is 16 bytes wide, and no banks conflict.

fn stage$(slot: i32, value: vec4f) { scratch[slot] = value; }

fn staged_block$(slot: i32, stride: i32) -> Block {
    return Block(scratch[slot], scratch[slot + stride], scratch[slot + 2 * stride], scratch[slot + 3 * stride]);
}
{% macro multiply(depth) %}
{% macro load(operand, block) %}
{{ "transposed" if operand.transposed else "" }}(staged_block$({{ slot(operand, block, depth) }}, {{ operand.slots[0] }}))
{%- endmacro %}
{{ multiply_all(tile, operands, 1 if tile.blocks[1] <= tile.blocks[0] else 0, load) }}
{% endmacro %}

fn task$(group: u32, thread: u32) {
    let member = true;
{{ start(tile, "thread", "Block()") }}
{{ staged_loop(tile, operands, ragged_depth, several_iterations, multiply) }}
{{ finish_all(tile, threads, prefetches) }}
}
