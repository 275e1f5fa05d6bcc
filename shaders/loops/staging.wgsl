{# The loop around both main loops that stage tiles in workgroup memory. All threads fetch the next
   tiles into registers, in each operand's own orientation, while the present ones are multiplied.
   `stage(operand, row, column, value)` stores a vec4 of a tile; `consume()` multiplies. #}
{% macro staged_loop(it, id, threads, stage, consume) %}
{% for operand in it.operands %}
{% set name, width = operand.name, operand.tile_width %}
{% set first_quad = "tile.row / 4u" if loop.first else "tile.column" %}
    // Where the operand's tile starts, and how far a turn moves it.
{% if operand.along_depth %}
    let stride_{{ name }} = vec2u(0u, {{ width }}u);
    var corner_{{ name }} = vec2u({{ first_quad }} * 4u, 0u) + tile.split * {{ it.turns }}u * stride_{{ name }};
{% else %}
    let stride_{{ name }} = vec2u({{ operand.tile_rows }}u, 0u);
    var corner_{{ name }} = vec2u(0u, {{ first_quad }}) + tile.split * {{ it.turns }}u * stride_{{ name }};
{% endif %}
{% for first in range(0, operand.tile_rows * width, threads) %}
    let cell_{{ name }}{{ first }} = vec2u((thread + {{ first }}u) / {{ width }}u % {{ operand.tile_rows }}u, (thread + {{ first }}u) % {{ width }}u);
    var next_{{ name }}{{ first }} = load_{{ name }}{{ id }}(corner_{{ name }}.x + cell_{{ name }}{{ first }}.x, corner_{{ name }}.y + cell_{{ name }}{{ first }}.y, tile.phase);
{% endfor %}
{% endfor %}
    for (var turn = 1u; turn <= {{ it.turns }}u; turn++) {
{% for operand in it.operands %}
{% set size = operand.tile_rows * operand.tile_width %}
{% for first in range(0, size, threads) %}
{% set cell = "cell_" ~ operand.name ~ first %}
        {% if first + threads > size %}if thread < {{ size - first }}u {% endif %}{
{{ stage(operand, cell ~ ".x", cell ~ ".y", "next_" ~ operand.name ~ first) }}
        }
{% endfor %}
{% endfor %}
        workgroupBarrier();
        if turn < {{ it.turns }}u {
{% for operand in it.operands %}
{% set name = operand.name %}
            corner_{{ name }} += stride_{{ name }};
{% for first in range(0, operand.tile_rows * operand.tile_width, threads) %}
            next_{{ name }}{{ first }} = load_{{ name }}{{ id }}(corner_{{ name }}.x + cell_{{ name }}{{ first }}.x, corner_{{ name }}.y + cell_{{ name }}{{ first }}.y, tile.phase);
{% endfor %}
{% endfor %}
        }
{{ consume() }}
        workgroupBarrier();
    }
{% endmacro %}
