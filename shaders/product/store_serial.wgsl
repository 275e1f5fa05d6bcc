// Runs the epilogue on a block's rows in turn, in a loop that the driver cannot unroll. That compiles soonest.
fn store_block(tile: TileIndex, worker: Worker, first_row: u32, first_column: u32, sums: Block) {
    var row = first_row + worker.m * 4u;
    loop {
        let dst = destination_of(tile, row, first_column + worker.n);
        let odd = row % 2u == 1u;
        let sum = select(select(sums[0], sums[1], odd), select(sums[2], sums[3], odd), row % 4u > 1u);
        if dst.inside & worker.has_work { run_epilogue(dst, fetch(dst), sum); }
        row++;
        if row % 4u == 0u { break; }
    }
}
