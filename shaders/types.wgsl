// The types and helpers that all kernels share.

// A workgroup's part of a matrix product.
struct TileIndex {
    // Its first row and column, both divided by four.
    corner: vec2u,
    // Which of the product's independent matrices: a transposed convolution's phase, or an example.
    batch: u32,
    // Which part of K, under split-K.
    split: u32,
}

// One vec4 of a kernel's output.
struct Destination {
    // Counts along the rows, and leaves out the gaps between them.
    index: u32,
    row: u32,
    // In vec4s, as all of these are.
    column: u32,
    // The column within a pixel. A software driver can see when all its threads have the same.
    channel: u32,
    inside: bool,
}

// One coordinate of a linear index. Where the axis has one position, software drivers need to see a constant.
fn coordinate(index: u32, stride: u32, extent: u32) -> u32 { return select(index / stride % extent, 0u, extent == 1u); }

fn destination_at(index: u32, width: u32, inside: bool) -> Destination {
    return Destination(index, index / width, index % width, index % width, inside);
}

// The destination if it is inside and `wanted`, else one that is safe to fetch from and is not inside.
fn guarded(dst: Destination, wanted: bool) -> Destination {
    let inside = dst.inside & wanted;
    let place = select(vec4u(), vec4u(dst.index, dst.row, dst.column, dst.channel), inside);
    return Destination(place.x, place.y, place.z, place.w, inside);
}

// 4x4 floats, indexed by row.
alias Block = array<vec4f, 4>;

fn transposed(x: Block) -> Block {
    return Block(
        vec4f(x[0].x, x[1].x, x[2].x, x[3].x),
        vec4f(x[0].y, x[1].y, x[2].y, x[3].y),
        vec4f(x[0].z, x[1].z, x[2].z, x[3].z),
        vec4f(x[0].w, x[1].w, x[2].w, x[3].w),
    );
}

// A row takes its four terms in turn, so that a CPU loads and stores its sums once for the four.
fn row_multiply_add(a: vec4f, b: Block, c: vec4f) -> vec4f {
    return fma(a.wwww, b[3], fma(a.zzzz, b[2], fma(a.yyyy, b[1], fma(a.xxxx, b[0], c))));
}

// a b + c
fn multiply_add(a: Block, b: Block, c: Block) -> Block {
    return Block(
        row_multiply_add(a[0], b, c[0]),
        row_multiply_add(a[1], b, c[1]),
        row_multiply_add(a[2], b, c[2]),
        row_multiply_add(a[3], b, c[3]),
    );
}
