// A product's loads: each operand as a matrix of vec4s, zero outside its bounds, and the place of
// each output. Convolutions gather their windows here (implicit GEMM). A transposed convolution of
// stride 2 is four dense products, one a phase: the parities of the output pixel's row and column.
{% from "accessors.wgsl" import digit, element_or_zero %}
{% set window = it.product.window %}
{% if window %}
{% set large, small, stride, padding, side = window.large, window.small, window.stride, window.padding, window.side %}
{% set across, down = (large.width + stride - 1) // stride, (large.height + stride - 1) // stride %}

// The example, row and column of the large picture that row `row` of a phase computes.
fn pixel{{ id }}(row: u32, phase: u32) -> vec3u {
    let y = row / {{ across }}u % {{ down }}u * {{ stride }}u + phase / {{ stride }}u;
    let x = row % {{ across }}u * {{ stride }}u + phase % {{ stride }}u;
    return vec3u(row / {{ across * down }}u, y, x);
}
{% endif %}

{% for operand in it.operands %}
fn load_{{ operand.name }}{{ id }}(row: u32, column: u32, phase: u32) -> vec4f {
    var inside = true;
{% if operand.ragged_rows %}
    inside &= row < {{ operand.rows }}u;
{% endif %}
{% if operand.ragged_width %}
    inside &= column < {{ operand.width }}u;
{% endif %}
{% if operand.view == "plain" %}
    let index = row * {{ operand.width }}u + column;
{% elif operand.view == "windows" %}
    // A row for each small pixel; along it, the taps and channels of the large picture under it.
    // Coordinates in the padding wrap around, and so fail the same test as those past the edge.
    let tap = column / {{ large.depth }}u;
    let y = row / {{ small.width }}u % {{ small.height }}u * {{ stride }}u + tap / {{ side }}u - {{ padding }}u;
    let x = row % {{ small.width }}u * {{ stride }}u + tap % {{ side }}u - {{ padding }}u;
{% if padding %}
    inside &= (y < {{ large.height }}u) & (x < {{ large.width }}u);
{% endif %}
    let example = row / {{ small.width * small.height }}u;
    let index = ((example * {{ large.height }}u + y) * {{ large.width }}u + x) * {{ large.depth }}u + column % {{ large.depth }}u;
{% elif operand.view == "phase_windows" %}
    // A row for each large pixel of the phase; along it, the 2x2 small pixels that reach it.
    let tap = column / {{ small.depth }}u;
    let pixel = pixel{{ id }}(row, phase);
    let y = (pixel.y + {{ padding }}u) / {{ stride }}u - tap / 2u;
    let x = (pixel.z + {{ padding }}u) / {{ stride }}u - tap % 2u;
    inside &= (y < {{ small.height }}u) & (x < {{ small.width }}u);
    let index = ((pixel.x * {{ small.height }}u + y) * {{ small.width }}u + x) * {{ small.depth }}u + column % {{ small.depth }}u;
{% else %}
    // A row for each large channel; along it, the 2x2 taps of the kernel that the phase uses.
    let tap = column / {{ small.depth }}u;
    let y = (phase / {{ stride }}u + {{ padding }}u) % {{ stride }}u + tap / 2u * {{ stride }}u;
    let x = (phase % {{ stride }}u + {{ padding }}u) % {{ stride }}u + tap % 2u * {{ stride }}u;
    let index = ((y * {{ side }}u + x) * {{ large.depth * 4 }}u + row) * {{ small.depth }}u + column % {{ small.depth }}u;
{% endif %}
    return {{ element_or_zero(operand.tensor, "index", "inside", "row") }};
}

{% endfor %}
struct Tile{{ id }} {
    row: u32,
    column: u32,
    phase: u32,
    split: u32,
}

// The first row and first vec4 of the workgroup's tile. Neighbouring workgroups share rows, and so cache.
fn tile{{ id }}(group: u32) -> Tile{{ id }} {
    return Tile{{ id }}(
        group / {{ it.column_tiles * it.phases }}u % {{ it.row_tiles }}u * {{ it.operands[0].quads * 4 }}u,
        group % {{ it.column_tiles }}u * {{ it.operands[1].quads }}u,
        group / {{ it.column_tiles }}u % {{ it.phases }}u,
        {{ digit("group", it.column_tiles * it.phases * it.row_tiles, it.tile.splits) }},
    );
}

// The index in the output of a vec4 of the tile, or OUTSIDE.
fn place{{ id }}(tile: Tile{{ id }}, row_in_tile: u32, column_in_tile: u32) -> u32 {
    let row = tile.row + row_in_tile;
    let column = tile.column + column_in_tile;
    var inside = (row < {{ it.rows }}u) & (column < {{ it.width }}u);
{% if it.phases > 1 %}
    let pixel = pixel{{ id }}(row, tile.phase);
    inside &= (pixel.y < {{ large.height }}u) & (pixel.z < {{ large.width }}u);
    let index = ((pixel.x * {{ large.height }}u + pixel.y) * {{ large.width }}u + pixel.z) * {{ it.width }}u + column;
{% else %}
    let index = row * {{ it.width }}u + column;
{% endif %}
    return select(OUTSIDE, tile.split * {{ it.outputs }}u + index, {{ "inside" if it.ragged else "true" }});
}
