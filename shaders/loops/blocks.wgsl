{# What the two f32 main loops share. A thread owns blocks of outputs, named c<i>_<j>.
   Its blocks lie a team apart, so that neighbouring threads touch neighbouring memory. #}

{# `index / unit % count`, left as a constant where there is one choice: software drivers need to see that. #}
{% macro digit(index, unit, count) %}{% if count == 1 %}0u{% else %}{{ index }} / {{ unit }}u % {{ count }}u{% endif %}{% endmacro %}

{# Finds the place of a thread, or of a subgroup, in the team, and gives it its sums. #}
{% macro start(tile, member, zero) %}
    let tile = tile$(group);
    let place_b = {{ digit(member, 1, tile.team[1]) }};
    let place_a = {{ digit(member, tile.team[1], tile.team[0]) }};
    let slice = {{ digit(member, tile.team[0] * tile.team[1], tile.team[2]) }};
{% for i in range(tile.blocks[0]) %}{% for j in range(tile.blocks[1]) %}
    var c{{ i }}_{{ j }} = {{ zero }};
{% endfor %}{% endfor %}
{% endmacro %}

{# Multiplies all of a thread's blocks. One operand's are `held`, and the other's are used as `load` gives them. #}
{% macro multiply_all(tile, operands, held, load, multiply_add="multiply_add") %}
{% for block in range(tile.blocks[held]) %}
            let {{ operands[held].name }}{{ block }} = {{ load(operands[held], block) }};
{% endfor %}
{% for block in range(tile.blocks[1 - held]) %}
            let {{ operands[1 - held].name }}{{ block }} = {{ load(operands[1 - held], block) }};
{% for other in range(tile.blocks[held]) %}
{% set i, j = (block, other) if held else (other, block) %}
            c{{ i }}_{{ j }} = {{ multiply_add }}(a{{ i }}, b{{ j }}, c{{ i }}_{{ j }});
{% endfor %}
{% endfor %}
{% endmacro %}

{# Runs the epilogue on every block. Each iteration picks one, so it is compiled once and no register is indexed. #}
{% macro finish_all(tile, threads, prefetches) %}
{% set count, owners = tile.blocks[0] * tile.blocks[1], tile.team[0] * tile.team[1] %}
    var block = 0u;
    loop {
        let first_row = block / {{ tile.blocks[1] }}u * {{ tile.team[0] * 4 }}u;
        let first_column = block % {{ tile.blocks[1] }}u * {{ tile.team[1] }}u;
        var sums = c0_0;
{% for other in range(1, count) %}
        if block == {{ other }}u { sums = c{{ other // tile.blocks[1] }}_{{ other % tile.blocks[1] }}; }
{% endfor %}
{% if tile.team[2] == 1 and not prefetches %}
        // The rows take turns too, in a loop that the driver cannot unroll.
        var row = first_row + place_a * 4u;
        loop {
            let cell = cell$(tile, row, first_column + place_b);
            let sum = select(select(sums[0], sums[1], row % 2u == 1u), select(sums[2], sums[3], row % 2u == 1u), row % 4u > 1u);
            if cell.inside & member { finish$(cell, fetch$(cell), sum); }
            row++;
            if row % 4u == 0u { break; }
        }
{% elif tile.team[2] == 1 %}
{% for row in range(4) %}
        let cell{{ row }} = guarded(cell$(tile, first_row + place_a * 4u + {{ row }}u, first_column + place_b), member);
        let fetched{{ row }} = fetch$(cell{{ row }});
{% endfor %}
{% for row in range(4) %}
        if cell{{ row }}.inside { finish$(cell{{ row }}, fetched{{ row }}, sums[{{ row }}]); }
{% endfor %}
{% else %}
        // The slices of the depth add up through workgroup memory, in a fixed order.
{% set parts = range(0, owners * 4, threads) %}
{% for part in parts %}
        let output{{ part }} = thread + {{ part }}u;
        let cell{{ part }} = guarded(
            cell$(tile, first_row + output{{ part }} / {{ tile.team[1] }}u, first_column + output{{ part }} % {{ tile.team[1] }}u),
            output{{ part }} < {{ owners * 4 }}u,
        );
        let fetched{{ part }} = fetch$(cell{{ part }});
{% endfor %}
        if member {
            let first = i32(slice * {{ owners * 4 }}u + place_a * {{ 4 * tile.team[1] }}u + place_b);
{% for row in range(4) %}
            scratch[first + {{ row * tile.team[1] }}] = sums[{{ row }}];
{% endfor %}
        }
        workgroupBarrier();
{% for part in parts %}
        if cell{{ part }}.inside {
            var sum = scratch[output{{ part }}];
            for (var other = 1; other < {{ tile.team[2] }}; other++) {
                sum += scratch[i32(output{{ part }}) + other * {{ owners * 4 }}];
            }
            finish$(cell{{ part }}, fetched{{ part }}, sum);
        }
{% endfor %}
        workgroupBarrier();
{% endif %}
        block++;
        if block == {{ count }}u { break; }
    }
{% endmacro %}
