// The loads of one operand, A or B: a matrix of vec4s, as one of `views/` presents it (implicit GEMM).
// An element's (address, y, x) is its row's offset plus its column's, so a main loop computes one of the two only once.
// Coordinates in a convolution's padding wrap around, and so fail the same test as those past the edge.

// The offset along M or N. Past the edge it repeats the last, whose outputs are thrown away.
fn mn_offset(index: u32, batch: u32) -> vec3u {
    let clamped = select(index, min(index, size.mn - 1u), PARTIAL_MN);
    return {{ "row" if K_MAJOR else "column" }}_offset(clamped, batch) + vec3u(size.offset + batch * BATCH_STRIDE, 0u, 0u);
}

fn k_offset(k: u32, batch: u32) -> vec3u { return {{ "column" if K_MAJOR else "row" }}_offset(k, batch); }

alias Element = {{ element }};

fn load_at(address: u32, inside: bool) -> Element { return {{ load }}; }

// Zero in the padding and, if it `may_overrun`, past the end of K.
fn load(mn: vec3u, k: u32, batch: u32, may_overrun: bool) -> Element {
    let at = mn + k_offset(k, batch);
    var inside = !may_overrun | (k < size.k);
{% if Y_BOUND %}
    inside &= (at.y < Y_BOUND) & (at.z < X_BOUND);
{% endif %}
    return load_at(at.x, inside);
}
