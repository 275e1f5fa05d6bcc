// C [M, N] = A [M, K] B [K, N]: which outputs a workgroup has, and which a thread.
// A worker is a thread or, on matrix units, a subgroup. It accumulates BLOCKS_M x BLOCKS_N blocks, which lie a whole
// row or column of workers apart, so that neighbouring threads touch neighbouring memory.

struct Worker {
    index: u32,
    m: u32,
    n: u32,
    k: u32,
    // A small product leaves some of the workgroup idle.
    has_work: bool,
}

fn worker_of(index: u32) -> Worker {
    let m = coordinate(index, WORKERS_N, WORKERS_M);
    let k = coordinate(index, WORKERS_M * WORKERS_N, WORKERS_K);
    return Worker(index, m, coordinate(index, 1u, WORKERS_N), k, (WORKERS == THREADS) | (index < WORKERS));
}

// Neighbouring workgroups share rows, and so cache.
fn tile_of(group: u32) -> TileIndex {
    let row = group / (size.column_tiles * BATCHES);
    let corner = vec2u(row % size.row_tiles * (TILE_M / 4), group % size.column_tiles * (TILE_N / 4));
    return TileIndex(corner, group / size.column_tiles % BATCHES, row / size.row_tiles % size.splits);
}

fn destination_of(tile: TileIndex, row_in_tile: u32, column_in_tile: u32) -> Destination {
    let row = tile.corner.x * 4u + row_in_tile;
    let column = tile.corner.y + column_in_tile;
    var inside = (row < size.m) & (column < size.n);
{% if has_phases %}
    let pixel = phase_pixel(row, tile.batch);
    inside &= (pixel.y < INPUT_HEIGHT) & (pixel.z < INPUT_WIDTH);
    let index = tile.split * size.outputs + in_input(pixel.x, pixel.y, pixel.z).x + column;
{% else %}
    let index = tile.split * size.outputs + (tile.batch * size.m + row) * size.n + column;
{% endif %}
{% if rows_are_pixels %}
    return Destination(index, index / size.width, index % size.width, column, inside | !PARTIAL_TILES);
{% else %}
    return Destination(index, tile.split * size.m + row, column, column, inside | !PARTIAL_TILES);
{% endif %}
}
