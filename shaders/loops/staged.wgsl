// C = A B with tiles in workgroup memory, the main loop for GPUs.
// An operand whose vec4s run along the depth is kept as four planes, one for each row of a block,
// with an odd pitch: nothing is transposed, every access is 16 bytes wide, and no banks conflict.
{% from "loops/blocks.wgsl" import start, multiply, finish %}
{% from "loops/staging.wgsl" import staged_loop %}
{% set tile = it.tile %}
{% macro stage(operand, row, column, value) %}
{% if operand.along_depth %}
            scratch[{{ operand.start }}u + {{ row }} % 4u * {{ operand.plane }}u + {{ row }} / 4u * {{ operand.pitch }}u + {{ column }}] = {{ value }};
{% else %}
            scratch[{{ operand.start }}u + {{ row }} * {{ operand.pitch }}u + {{ column }}] = {{ value }};
{% endif %}
{% endmacro %}
{% macro load_block(operand, block) %}
{% set name = operand.name %}
{% for part in range(4) %}
{% if operand.along_depth %}
            let {{ name }}{{ block }}_{{ part }} = scratch[{{ operand.start + part * operand.plane + block * operand.team * operand.pitch }}u + quad_{{ name }} * {{ operand.pitch }}u + k];
{% else %}
            let {{ name }}{{ block }}_{{ part }} = scratch[{{ operand.start + part * operand.pitch + block * operand.team }}u + k * {{ 4 * operand.pitch }}u + quad_{{ name }}];
{% endif %}
{% endfor %}
{% endmacro %}
{% macro consume() %}
{% for step in range(tile.unroll) %}
        {
            let k = slice + {{ step * tile.team[2] }}u;
{% for j in range(tile.blocks[1]) %}
{{ load_block(it.operands[1], j) }}
{% endfor %}
{% for i in range(tile.blocks[0]) %}
{{ load_block(it.operands[0], i) }}
{% for j in range(tile.blocks[1]) %}
{{ multiply(it, i, j) }}
{% endfor %}
{% endfor %}
        }
{% endfor %}
{% endmacro %}

fn task{{ id }}(group: u32, thread: u32) {
{{ start(it, id, threads) }}
{{ staged_loop(it, id, threads, stage, consume) }}
{{ finish(it, id, threads, software) }}
}
