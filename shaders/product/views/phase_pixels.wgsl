// A row for each input pixel of the phase; along it, the channels of the output pixels whose kernels cover it.
fn row_offset(row: u32, phase: u32) -> vec3u {
    let pixel = phase_pixel(row, phase);
    return in_output(pixel.x, (pixel.y + PADDING_TOP) / STRIDE_Y, (pixel.z + PADDING_LEFT) / STRIDE_X);
}

fn column_offset(column: u32, phase: u32) -> vec3u {
    let tap = column / OUTPUT_CHANNEL_VEC4S;
    return vec3u(column % OUTPUT_CHANNEL_VEC4S, 0u, 0u) - in_output(0u, tap / PHASE_TAPS_X, tap % PHASE_TAPS_X);
}
