// A row for each input channel; along it, the output channels of the kernel's taps that the phase uses.
fn row_offset(row: u32, phase: u32) -> vec3u { return vec3u(row * OUTPUT_CHANNEL_VEC4S, 0u, 0u); }

fn column_offset(column: u32, phase: u32) -> vec3u {
    let tap = column / OUTPUT_CHANNEL_VEC4S;
    let y = (phase / STRIDE_X + PADDING_TOP) % STRIDE_Y + tap / PHASE_TAPS_X * STRIDE_Y;
    let x = (phase % STRIDE_X + PADDING_LEFT) % STRIDE_X + tap % PHASE_TAPS_X * STRIDE_X;
    let tap_start = (y * KERNEL_WIDTH + x) * (4 * INPUT_CHANNEL_VEC4S * OUTPUT_CHANNEL_VEC4S);
    return vec3u(tap_start + column % OUTPUT_CHANNEL_VEC4S, y, x);
}
