// A row for each output pixel; along it, the taps and channels of the input under the kernel.
fn row_offset(row: u32, batch: u32) -> vec3u {
    let y = row / OUTPUT_WIDTH % OUTPUT_HEIGHT * STRIDE_Y - PADDING_TOP;
    let x = row % OUTPUT_WIDTH * STRIDE_X - PADDING_LEFT;
    return in_input(row / (OUTPUT_WIDTH * OUTPUT_HEIGHT), y, x);
}

fn column_offset(column: u32, batch: u32) -> vec3u {
    let tap = column / INPUT_CHANNEL_VEC4S;
    return in_input(0u, tap / KERNEL_WIDTH, tap % KERNEL_WIDTH) + vec3u(column % INPUT_CHANNEL_VEC4S, 0u, 0u);
}
