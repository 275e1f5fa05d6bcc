{% include "operands.wgsl" %}
{% from "loops/blocks.wgsl" import start, multiply_all, finish_all %}

// C = A B with register tiles: every thread loads its own operands straight from storage.
// With one thread along a side of the tile, that operand's addresses are the same for the whole
// workgroup, which software drivers load cheaply. On a GPU it serves products too short to repay staging.
{% for operand in operands %}
{% set name = operand.name %}

fn sides_{{ name }}$(quad: u32, phase: u32) -> array<vec3u, 4> {
    return array(
{% for part in range(4) %}
        side_{{ name }}$({% if operand.along_depth %}quad * 4u + {{ part }}u{% else %}quad{% endif %}, phase),
{% endfor %}
    );
}

fn block_{{ name }}$(sides: array<vec3u, 4>, k: u32, phase: u32) -> Block {
    let stored = Block(
{% for part in range(4) %}
        load_{{ name }}$(sides[{{ part }}], {% if operand.along_depth %}k{% else %}k * 4u + {{ part }}u{% endif %}, phase, {{ ragged_depth }}),
{% endfor %}
    );
    return {{ "transposed(stored)" if operand.transposed else "stored" }};
}
{% endfor %}
{% macro load(operand, block) %}block_{{ operand.name }}$(sides_{{ operand.name }}{{ block }}, k, tile.phase){% endmacro %}

fn task$(group: u32, thread: u32) {
    // A small product leaves some of the workgroup idle.
    let member = {{ "true" if members == threads else "thread < " ~ members ~ "u" }};
{{ start(tile, "thread", "Block()") }}
{% for operand in operands %}
{% set name, axis = operand.name, loop.index0 %}
{% for block in range(tile.blocks[axis]) %}
    let sides_{{ name }}{{ block }} = sides_{{ name }}$(tile.corner[{{ axis }}] + place_{{ name }} + {{ block * operand.team }}u, tile.phase);
{% endfor %}
{% endfor %}
    // Loops test at their end: lavapipe runs what follows a `break` once more, with every lane masked.
    var iteration = 0u;
    while member {
        // The mask changes nothing, but its bound spares a software driver a check at every load.
        let first = ((tile.split * size.iterations + (iteration & 0xffffu)) * {{ tile.team[2] }}u + slice) * {{ tile.unroll }}u;
{% for step in range(tile.unroll) %}
        {
            let k = first + {{ step }}u;
{{ multiply_all(tile, operands, 1 if tile.team[0] == 1 else 0, load) }}
        }
{% endfor %}
        iteration++;
        if iteration == size.iterations { break; }
    }
{{ finish_all(tile, threads, prefetches) }}
}
