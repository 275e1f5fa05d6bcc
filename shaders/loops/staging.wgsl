{# The loop around both main loops that stage tiles in workgroup memory. All threads fetch the next tiles into
   registers, in each operand's own orientation, while `multiply(step)` works on the present ones. It walks the depth
   backwards, so that only the loads before the loop can overrun it.
   Indices into workgroup memory are a signed base plus a constant, which compilers fold into the instruction. #}
{% macro staged_loop(tile, operands, ragged_depth, several_iterations, multiply) %}
{% macro load(operand, index, iteration, may_overrun) %}
{% set name, part = operand.name, operand.parts[index] %}
load_{{ name }}$(side_{{ name }}{{ index }}, {{ iteration }} * {{ operand.depth }}u + first_depth_{{ name }} + {{ part.depth }}u, tile.phase, {{ may_overrun }})
{%- endmacro %}
    let first = tile.split * size.iterations;
    let last = min(first + size.iterations, size.all_iterations) - 1u;
{% for operand in operands %}
{% set name = operand.name %}
    let row_of_{{ name }} = thread / {{ operand.width }}u % {{ operand.rows }}u;
    let column_of_{{ name }} = thread % {{ operand.width }}u;
{% if operand.along_depth %}
    let first_side_{{ name }} = tile.corner[{{ loop.index0 }}] * 4u + row_of_{{ name }};
    let first_depth_{{ name }} = column_of_{{ name }};
{% else %}
    let first_side_{{ name }} = tile.corner[{{ loop.index0 }}] + column_of_{{ name }};
    let first_depth_{{ name }} = row_of_{{ name }};
{% endif %}
    let write_{{ name }} = i32(row_of_{{ name }} % 4u * {{ operand.slots[0] }}u + row_of_{{ name }} / 4u * {{ operand.slots[1] }}u + column_of_{{ name }});
    let read_{{ name }} = i32(place_{{ name }} * {{ operand.side_stride }}u + slice * {{ operand.depth_stride }}u);
{% for part in operand.parts %}
    let side_{{ name }}{{ loop.index0 }} = side_{{ name }}$(first_side_{{ name }} + {{ part.side }}u, tile.phase);
    let next_{{ name }}{{ loop.index0 }} = {{ load(operand, loop.index0, "last", ragged_depth) }};
{% endfor %}
{% endfor %}
{{ stage_all(operands) }}
    var present = last;
    loop {
        workgroupBarrier();
        // The last iteration loads a tile for nothing, which costs less than a branch around the loads.
        // Counting this way also keeps RADV from unrolling the loop, and running out of registers.
        let iteration = max(present, 1u) - 1u;
{% if several_iterations %}
{% for operand in operands %}
{% set name = operand.name %}
{% if operand.offsets %}
        // The mask changes nothing, but with its bound a compiler can fold the constants into the loads.
        let base_{{ name }} = (side_{{ name }}0 + depth_{{ name }}$(iteration * {{ operand.depth }}u + first_depth_{{ name }}, tile.phase)).x & 0xfffffffu;
{% for offset in operand.offsets %}
        let next_{{ name }}{{ loop.index0 }} = element_{{ name }}$(base_{{ name }} + {{ offset }}u, true);
{% endfor %}
{% else %}
{% for part in operand.parts %}
        let next_{{ name }}{{ loop.index0 }} = {{ load(operand, loop.index0, "iteration", "false") }};
{% endfor %}
{% endif %}
{% endfor %}
{% endif %}
{% for step in range(tile.unroll) %}
        {
{{ multiply(step * tile.team[2]) }}
        }
{% endfor %}
        workgroupBarrier();
        if present == first { break; }
        present = iteration;
{{ stage_all(operands) }}
    }
{% endmacro %}

{% macro stage_all(operands) %}
{% for operand in operands %}
        if {{ "thread < " ~ operand.loaders ~ "u" if operand.loaders else "true" }} {
{% for part in operand.parts %}
            stage$(write_{{ operand.name }} + {{ part.slot }}, next_{{ operand.name }}{{ loop.index0 }});
{% endfor %}
        }
{% endfor %}
{% endmacro %}

{# Where a block of an operand's tile starts, `depth` blocks along. #}
{% macro slot(operand, block, depth) %}
read_{{ operand.name }} + {{ operand.start + block * operand.team * operand.side_stride + depth * operand.depth_stride }}
{%- endmacro %}
