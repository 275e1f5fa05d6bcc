// Runs the epilogue on a block, with the loads of all four rows in flight at once.
fn store_block(tile: TileIndex, worker: Worker, first_row: u32, first_column: u32, sums: Block) {
    let row = first_row + worker.m * 4u;
{% for i in range(4) %}
    let dst{{ i }} = guarded(destination_of(tile, row + {{ i }}u, first_column + worker.n), worker.has_work);
    let fetched{{ i }} = fetch(dst{{ i }});
{% endfor %}
{% for i in range(4) %}
    if dst{{ i }}.inside { run_epilogue(dst{{ i }}, fetched{{ i }}, sums[{{ i }}]); }
{% endfor %}
}
