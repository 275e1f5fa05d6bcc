// An operand's 4x4 blocks, straight from storage.

// The offsets of a block's four vec4s along M or N.
fn block_offsets(block: u32, batch: u32) -> array<vec3u, 4> {
{% if K_MAJOR %}
    let row = block * 4u;
    return array(mn_offset(row, batch), mn_offset(row + 1u, batch), mn_offset(row + 2u, batch), mn_offset(row + 3u, batch));
{% else %}
    let offset = mn_offset(block, batch);
    return array(offset, offset, offset, offset);
{% endif %}
}

fn load_block(offsets: array<vec3u, 4>, k: u32, batch: u32) -> Block {
    let ks = select(k * 4u + LANES, vec4u(k), K_MAJOR);
    let stored = Block(
        load(offsets[0], ks.x, batch, PARTIAL_K),
        load(offsets[1], ks.y, batch, PARTIAL_K),
        load(offsets[2], ks.z, batch, PARTIAL_K),
        load(offsets[3], ks.w, batch, PARTIAL_K),
    );
    return {{ "transposed" if transposed }}(stored);
}
