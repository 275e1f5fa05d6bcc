{% from "product/macros.wgsl" import declare, multiply_blocks, store_all %}
// C = A B with tiles in workgroup memory, the main loop for GPUs.
// A K-major operand is kept as four planes with an odd pitch, where plane p has rows p, p + 4, p + 8 and so on.
// So nothing is transposed, every access is 16 bytes wide, and no banks conflict.

fn store_slot(slot: i32, value: vec4f) { scratch[slot] = value; }

{% macro multiply(k) %}
{% call(block) multiply_blocks(order, "multiply_add") -%}
    staged_block_{{ block.operand }}(block_slot_{{ block.operand }}(slot_{{ block.operand }}, {{ block.index }}, {{ k }}))
{%- endcall %}
{% endmacro %}
fn task(group: u32, thread: u32) {
    let tile = tile_of(group);
    let worker = worker_of(thread);
{{ declare(accumulators, "Block()") }}
{% include "product/pipeline.wgsl" %}

{{ store_all(accumulators) }}
}
