// C = A B with register tiles: every thread loads its own operands straight from storage.
// With one thread along a side of the tile, that operand's addresses are the same for the whole
// workgroup, which software drivers load cheaply. On a GPU it serves products too short to repay staging.
{% from "loops/blocks.wgsl" import start, multiply, finish %}
{% set tile = it.tile %}
{# One operand's blocks are held for a turn. The other's, which the workgroup may share, are used as they come. #}
{% set held = 1 if tile.team[0] == 1 else 0 %}
{% macro load_block(axis, block) %}
{% set operand = it.operands[axis] %}
{% set name, first_quad = operand.name, ["tile.row / 4u", "tile.column"][axis] %}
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
            // The mask changes nothing, but its bound spares a software driver a check at every load.
            let k = ((tile.split * {{ it.turns }}u + (turn & 0xffffu)) * {{ tile.team[2] }}u + slice) * {{ tile.unroll }}u + {{ step }}u;
{% for block in range(tile.blocks[held]) %}
{{ load_block(held, block) }}
{% endfor %}
{% for block in range(tile.blocks[1 - held]) %}
{{ load_block(1 - held, block) }}
{% for other in range(tile.blocks[held]) %}
{{ multiply(it, block, other) if held else multiply(it, other, block) }}
{% endfor %}
{% endfor %}
        }
{% endfor %}
    }
{{ finish(it, id, threads, software) }}
}
