// C = A B on matrix units: tiles are staged as f16, with a saturating cast, and summed in f32.
// A subgroup owns blocks of side x side outputs. Where subgroups are smaller than the plan allowed
// for, the spare ones repeat the work of the first and store the same values.
{% from "accessors.wgsl" import digit %}
{% from "loops/staging.wgsl" import staged_loop %}
{% set tile = it.tile %}
{% set side = tile.side %}
{% set matrix, area, owners = "coop_mat" ~ side ~ "x" ~ side, side * side, tile.team[0] * tile.team[1] %}
{% macro stage(operand, row, column, value) %}
            let narrow = vec4<f16>(clamp({{ value }}, vec4f(-65504.0), vec4f(65504.0)));
{% for lane in range(4) %}
            halves[{{ operand.start + lane }}u + {{ row }} * {{ operand.pitch }}u + {{ column }} * 4u] = narrow[{{ lane }}];
{% endfor %}
{% endmacro %}
{% macro load_block(operand, block, role) %}
{% set name = operand.name %}
{% set across, deep = (operand.pitch, 1) if operand.along_depth else (1, operand.pitch) %}
            let {{ name }}{{ block }} = coopLoad{{ "T" if operand.along_depth == (role == "A") else "" }}<{{ matrix }}<f16, {{ role }}>>(&halves[{{ operand.start + block * operand.team * side * across }}u + owner_{{ name }} * {{ side * across }}u + k * {{ side * deep }}u], {{ operand.pitch }}u);
{% endmacro %}
{% macro consume() %}
{% for step in range(tile.unroll) %}
        {
            let k = slice + {{ step * tile.team[2] }}u;
{% for j in range(tile.blocks[1]) %}
{{ load_block(it.operands[1], j, "B") }}
{% endfor %}
{% for i in range(tile.blocks[0]) %}
{{ load_block(it.operands[0], i, "A") }}
{% for j in range(tile.blocks[1]) %}
            c{{ i }}_{{ j }} = coopMultiplyAdd(a{{ i }}, b{{ j }}, c{{ i }}_{{ j }});
{% endfor %}
{% endfor %}
        }
{% endfor %}
{% endmacro %}

// Runs the end on the block that each subgroup has just left in `sums`.
fn finish_blocks{{ id }}(tile: Tile{{ id }}, thread: u32, first_row: u32, first_column: u32) {
    workgroupBarrier();
    for (var output = thread; output < {{ owners * area // 4 }}u; output += {{ threads }}u) {
        let owner = output / {{ area // 4 }}u;
        let row = owner / {{ tile.team[1] }}u * {{ side }}u + output / {{ side // 4 }}u % {{ side }}u;
        let column = owner % {{ tile.team[1] }}u * {{ side // 4 }}u + output % {{ side // 4 }}u;
        let at = place{{ id }}(tile, first_row + row, first_column + column);
        if at != OUTSIDE {
            let fetched = fetch{{ id }}(at);
            var sum = vec4f();
{% for other in range(tile.team[2]) %}
            sum += vec4f({% for lane in range(4) %}sums[output * 4u + {{ other * owners * area + lane }}u], {% endfor %});
{% endfor %}
            finish{{ id }}(fetched, sum);
        }
    }
    workgroupBarrier();
}

fn task{{ id }}(group: u32, thread: u32) {
    let tile = tile{{ id }}(group);
    let owner_b = {{ digit("subgroup", 1, tile.team[1]) }};
    let owner_a = {{ digit("subgroup", tile.team[1], tile.team[0]) }};
    let slice = {{ digit("subgroup", owners, tile.team[2]) }};
{% for i in range(tile.blocks[0]) %}{% for j in range(tile.blocks[1]) %}
    var c{{ i }}_{{ j }} = {{ matrix }}<f32, C>();
{% endfor %}{% endfor %}
{{ staged_loop(it, id, threads, stage, consume) }}
    // naga emits a store's inline operands after the store, so each is bound first.
    let first_sum = subgroup % {{ owners * tile.team[2] }}u * {{ area }}u;
    let pitch = {{ side }}u;
{% for i in range(tile.blocks[0]) %}{% for j in range(tile.blocks[1]) %}
    let block{{ i }}_{{ j }} = c{{ i }}_{{ j }};
    coopStoreT(block{{ i }}_{{ j }}, &sums[first_sum], pitch);
    finish_blocks{{ id }}(tile, thread, {{ i * tile.team[0] * side }}u, {{ j * tile.team[1] * side // 4 }}u);
{% endfor %}{% endfor %}
}
