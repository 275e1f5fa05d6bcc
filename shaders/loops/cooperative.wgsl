{% include "operands.wgsl" %}
{% from "loops/blocks.wgsl" import start, multiply_all %}
{% from "loops/staging.wgsl" import staged_loop, slot %}
{% set side, each = tile.side, 1 if halves_in_fours else 4 %}
{% set matrix, area, owners = "coop_mat" ~ side ~ "x" ~ side, side * side, tile.team[0] * tile.team[1] %}

// C = A B on matrix units, from f16 copies of the operands, summed in f32.
// A subgroup owns blocks of side x side outputs. Where subgroups are smaller than the plan allowed
// for, the spare ones repeat the work of the first and store the same values.

fn stage$(slot: i32, value: vec4<f16>) {
{% if halves_in_fours %}
    halves[slot] = value;
{% else %}
{% for lane in range(4) %}
    halves[4 * slot + {{ lane }}] = value[{{ lane }}];
{% endfor %}
{% endif %}
}
{% macro multiply(depth) %}
{% macro load(operand, block) %}
coopLoad{{ "" if operand.transposed else "T" }}<{{ matrix }}<f16, {{ operand.name | upper }}>>(&halves[{{ each }} * ({{ slot(operand, block, depth) }})], {{ each * operand.slots[0] }}u)
{%- endmacro %}
{{ multiply_all(tile, operands, 1, load, "coopMultiplyAdd") }}
{% endmacro %}

// Runs the epilogue on the block that each subgroup has just left in `sums`.
fn finish_blocks$(tile: Tile, thread: u32, first_row: u32, first_column: u32) {
    workgroupBarrier();
    for (var output = thread; output < {{ owners * area // 4 }}u; output += {{ threads }}u) {
        let owner = output / {{ area // 4 }}u;
        let row = owner / {{ tile.team[1] }}u * {{ side }}u + output / {{ side // 4 }}u % {{ side }}u;
        let column = owner % {{ tile.team[1] }}u * {{ side // 4 }}u + output % {{ side // 4 }}u;
        let cell = cell$(tile, first_row + row, first_column + column);
        if cell.inside {
            let fetched = fetch$(cell);
            var sum = vec4f();
            for (var slice = 0; slice < {{ tile.team[2] }}; slice++) {
                let at = i32(output * 4u) + slice * {{ owners * area }};
                sum += vec4f(sums[at], sums[at + 1], sums[at + 2], sums[at + 3]);
            }
            finish$(cell, fetched, sum);
        }
    }
    workgroupBarrier();
}

fn task$(group: u32, thread: u32) {
{{ start(tile, "subgroup", matrix ~ "<f32, C>()") }}
{{ staged_loop(tile, operands, ragged_depth, several_iterations, multiply) }}
{% set count, across = tile.blocks[0] * tile.blocks[1], tile.blocks[1] %}
    // The blocks move up one by one, so that the epilogue is compiled once.
    for (var block = 0u; block < {{ count }}u; block++) {
        // naga emits a store's inline operands after the store, so each is bound first.
        let value = c0_0;
        let first_sum = subgroup % {{ members }}u * {{ area }}u;
        let pitch = {{ side }}u;
        coopStoreT(value, &sums[first_sum], pitch);
        finish_blocks$(tile, thread, block / {{ across }}u * {{ tile.team[0] * side }}u, block % {{ across }}u * {{ tile.team[1] * side // 4 }}u);
{% for next in range(1, count) %}
        c{{ (next - 1) // across }}_{{ (next - 1) % across }} = c{{ next // across }}_{{ next % across }};
{% endfor %}
    }
}
