// C = A B with register tiles: every thread loads its own operands straight from storage.
// With one thread along a side of the tile, that operand's addresses are the same for the whole
// workgroup, which software drivers load cheaply. On a GPU it serves products too short to repay staging.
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
{{ start(it, id, threads) }}
    for (var turn = 0u; member && turn < {{ it.turns }}u; turn++) {
{% for step in range(tile.unroll) %}
        {
            let k = ((tile.split * {{ it.turns }}u + turn) * {{ tile.team[2] }}u + slice) * {{ tile.unroll }}u + {{ step }}u;
{# An operand that the whole workgroup shares comes first: a CPU branches at each such load, and spills what it holds. #}
{% for axis in ([0, 1] if tile.team[0] == 1 else [1, 0]) %}{% for block in range(tile.blocks[axis]) %}
{{ load_block(it.operands[axis], block, ["tile.row / 4u", "tile.column"][axis]) }}
{% endfor %}{% endfor %}
{% for i in range(tile.blocks[0]) %}
{% for j in range(tile.blocks[1]) %}
{{ multiply(it, i, j) }}
{% endfor %}
{% endfor %}
        }
{% endfor %}
    }
{{ finish(it, id, threads, software) }}
}
