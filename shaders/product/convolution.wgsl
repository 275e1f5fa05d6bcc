// Where a convolution's pixels lie, as (address, y, x). Input and output are those of its forward pass.

fn in_input(example: u32, y: u32, x: u32) -> vec3u {
    return vec3u(((example * INPUT_HEIGHT + y) * INPUT_WIDTH + x) * INPUT_CHANNEL_VEC4S, y, x);
}

fn in_output(example: u32, y: u32, x: u32) -> vec3u {
    return vec3u(((example * OUTPUT_HEIGHT + y) * OUTPUT_WIDTH + x) * OUTPUT_CHANNEL_VEC4S, y, x);
}

// The input gradient, or transposed convolution, is one matrix product for each phase: the input pixels with one
// remainder by the stride. This is the (example, y, x) that a row of a phase computes.
fn phase_pixel(row: u32, phase: u32) -> vec3u {
    let y = row / PHASE_WIDTH % PHASE_HEIGHT * STRIDE_Y + phase / STRIDE_X;
    let x = row % PHASE_WIDTH * STRIDE_X + phase % STRIDE_X;
    return vec3u(row / (PHASE_WIDTH * PHASE_HEIGHT), y, x);
}
