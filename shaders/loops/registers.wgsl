// C = A B with register tiles: every thread loads its own operands straight from storage.
// With one thread down the tile, A's addresses are the same for the whole workgroup, which is what
// software drivers load cheaply. On a GPU it serves products too short to repay staging.
{% from "loops/blocks.wgsl" import start, multiply, finish %}
{% set tile = it.tile %}
{% macro load_block(operand, block, first_quad) %}
{% set name = operand.name %}
{% for part in range(4) %}
{% if operand.along_depth %}
            let {{ name }}{{ block }}_{{ part }} = load_{{ name }}{{ id }}(({{ first_quad }} + quad_{{ name }} + {{ block * operand.team }}u) * 4u + {{ part }}u, k, tile.phase);
{% else %}
            let {{ name }}{{ block }}_{{ part }} = load_{{ name }}{{ id }}(k * 4u + {{ part }}u, {{ first_quad }} + quad_{{ name }} + {{ block * operand.team }}u, tile.phase);
{% endif %}
{% endfor %}
{% endmacro %}

fn task{{ id }}(group: u32, thread: u32) {
{{ start(it, id) }}
    for (var turn = 0u; turn < {{ it.turns }}u; turn++) {
{% for step in range(tile.unroll) %}
        {
            let k = ((tile.split * {{ it.turns }}u + turn) * {{ tile.team[2] }}u + slice) * {{ tile.unroll }}u + {{ step }}u;
{% for j in range(tile.blocks[1]) %}
{{ load_block(it.operands[1], j, "tile.column") }}
{% endfor %}
{% for i in range(tile.blocks[0]) %}
{{ load_block(it.operands[0], i, "tile.row / 4u") }}
{% for j in range(tile.blocks[1]) %}
{{ multiply(it, i, j) }}
{% endfor %}
{% endfor %}
        }
{% endfor %}
    }
{{ finish(it, id) }}
}
