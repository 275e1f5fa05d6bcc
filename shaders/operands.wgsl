// A product's loads, and the place of each output. Convolutions gather their windows here (implicit GEMM).
// A transposed convolution of stride 2 is four dense products, one a phase: the parities of the output pixel.
//
// An operand is a matrix of vec4s. An element's (address, y, x) is its row's plus its column's, so a main loop works
// out one of the two only once. Coordinates in the padding wrap around, and fail the same test as those past the edge.
{% if window %}
{% set large, small, stride, padding, side = window.large, window.small, window.stride, window.padding, window.side %}

// The example, y and x of the large picture that a row of a phase computes.
fn pixel$(row: u32, phase: u32) -> vec3u {
    let y = row / size.phase_width % size.phase_height * {{ stride }}u + phase / {{ stride }}u;
    let x = row % size.phase_width * {{ stride }}u + phase % {{ stride }}u;
    return vec3u(row / (size.phase_width * size.phase_height), y, x);
}

fn in_large$(example: u32, y: u32, x: u32) -> vec3u {
    return vec3u(((example * {{ large.height }}u + y) * {{ large.width }}u + x) * {{ large.depth }}u, y, x);
}

fn in_small$(example: u32, y: u32, x: u32) -> vec3u {
    return vec3u(((example * {{ small.height }}u + y) * {{ small.width }}u + x) * {{ small.depth }}u, y, x);
}
{% endif %}
{% for operand in operands %}
{% set name = operand.name %}

{% if operand.view == "plain" %}
fn row_{{ name }}$(row: u32, phase: u32) -> vec3u { return vec3u({{ operand.stored_row }} * size.{{ name }}_pitch, 0u, 0u); }
fn column_{{ name }}$(column: u32, phase: u32) -> vec3u { return vec3u(column, 0u, 0u); }
{% elif operand.view == "windows" %}
// A row for each small pixel; along it, the taps and channels of the large picture under it.
fn row_{{ name }}$(row: u32, phase: u32) -> vec3u {
    let y = row / {{ small.width }}u % {{ small.height }}u * {{ stride }}u - {{ padding }}u;
    let x = row % {{ small.width }}u * {{ stride }}u - {{ padding }}u;
    return in_large$(row / {{ small.width * small.height }}u, y, x);
}
fn column_{{ name }}$(column: u32, phase: u32) -> vec3u {
    let tap = column / {{ large.depth }}u;
    return in_large$(0u, tap / {{ side }}u, tap % {{ side }}u) + vec3u(column % {{ large.depth }}u, 0u, 0u);
}
{% elif operand.view == "phase_windows" %}
// A row for each large pixel of the phase; along it, the 2x2 small pixels that reach it.
fn row_{{ name }}$(row: u32, phase: u32) -> vec3u {
    let pixel = pixel$(row, phase);
    return in_small$(pixel.x, (pixel.y + {{ padding }}u) / {{ stride }}u, (pixel.z + {{ padding }}u) / {{ stride }}u);
}
fn column_{{ name }}$(column: u32, phase: u32) -> vec3u {
    let tap = column / {{ small.depth }}u;
    return vec3u(column % {{ small.depth }}u, 0u, 0u) - in_small$(0u, tap / 2u, tap % 2u);
}
{% else %}
// A row for each large channel; along it, the 2x2 taps of the kernel that the phase uses.
fn row_{{ name }}$(row: u32, phase: u32) -> vec3u { return vec3u(row * {{ small.depth }}u, 0u, 0u); }
fn column_{{ name }}$(column: u32, phase: u32) -> vec3u {
    let tap = column / {{ small.depth }}u;
    let y = (phase / {{ stride }}u + {{ padding }}u) % {{ stride }}u + tap / 2u * {{ stride }}u;
    let x = (phase % {{ stride }}u + {{ padding }}u) % {{ stride }}u + tap % 2u * {{ stride }}u;
    return vec3u((y * {{ side }}u + x) * {{ 4 * large.depth * small.depth }}u + column % {{ small.depth }}u, 0u, 0u);
}
{% endif %}

// The part that stays fixed in a main loop. Past the edge it repeats the last, whose outputs are thrown away.
fn side_{{ name }}$(index: u32, phase: u32) -> vec3u {
    let clamped = {% if operand.ragged_side %}min(index, size.{{ name }}_side - 1u){% else %}index{% endif %};
    return {{ "row" if operand.along_depth else "column" }}_{{ name }}$(clamped, phase) + vec3u(size.{{ name }}_offset, 0u, 0u);
}

fn depth_{{ name }}$(k: u32, phase: u32) -> vec3u { return {{ "column" if operand.along_depth else "row" }}_{{ name }}$(k, phase); }

fn element_{{ name }}$(address: u32, inside: bool) -> {{ operand.type }} { return {{ operand.load }}; }

// Zero in the padding and, if it `may_overrun`, past the end of the depth.
fn load_{{ name }}$(side: vec3u, k: u32, phase: u32, may_overrun: bool) -> {{ operand.type }} {
    let at = side + depth_{{ name }}$(k, phase);
    var inside = !may_overrun | (k < size.{{ name }}_depth);
{% if operand.bounds %}
    inside &= (at.y < {{ operand.bounds.height }}u) & (at.z < {{ operand.bounds.width }}u);
{% endif %}
    return element_{{ name }}$(at.x, inside);
}
{% endfor %}

// Neighbouring workgroups share rows, and so cache.
fn tile$(group: u32) -> Tile {
    let row = group / (size.column_tiles * {{ phases }}u);
    let corner = vec2u(row % size.row_tiles * {{ quads[0] }}u, group % size.column_tiles * {{ quads[1] }}u);
    return Tile(corner, group / size.column_tiles % {{ phases }}u, row / size.row_tiles % size.splits);
}

fn cell$(tile: Tile, row_in_tile: u32, column_in_tile: u32) -> Cell {
    let row = tile.corner.x * 4u + row_in_tile;
    let column = tile.corner.y + column_in_tile;
    var inside = (row < size.m) & (column < size.n);
{% if phases > 1 %}
    let pixel = pixel$(row, tile.phase);
    inside &= (pixel.y < {{ large.height }}u) & (pixel.z < {{ large.width }}u);
    let index = tile.split * size.outputs + in_large$(pixel.x, pixel.y, pixel.z).x + column;
{% else %}
    let index = tile.split * size.outputs + row * size.n + column;
{% endif %}
{% if window %}
    return Cell(index, index / size.width, index % size.width, column, {{ "inside" if ragged else "true" }});
{% else %}
    return Cell(index, tile.split * size.m + row, column, column, {{ "inside" if ragged else "true" }});
{% endif %}
}
