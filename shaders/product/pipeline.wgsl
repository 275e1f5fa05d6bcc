    // Software pipelining: all threads prefetch the next tiles into registers while they multiply the present ones.
    // It walks K backwards, so that only the loads before the loop can overrun it.
    let loader_a = loader_of_a(tile.corner.x, thread, tile.batch);
    let loader_b = loader_of_b(tile.corner.y, thread, tile.batch);
    let slot_a = worker_slot_a(worker.m, worker.k);
    let slot_b = worker_slot_b(worker.n, worker.k);
    let first = tile.split * size.iterations;
    var present = min(first + size.iterations, size.all_iterations) - 1u;
    let next_a = load_tile_a(loader_a, present, tile.batch, PARTIAL_K);
    let next_b = load_tile_b(loader_b, present, tile.batch, PARTIAL_K);
    stage_a(loader_a, next_a);
    stage_b(loader_b, next_b);
    loop {
        workgroupBarrier();
        // The last iteration loads a tile for nothing, which costs less than a branch around the loads.
        // Counting this way also keeps RADV from unrolling the loop, and running out of registers.
        let next = max(present, 1u) - 1u;
{% if several_iterations %}
        let next_a = prefetch_a(loader_a, next, tile.batch);
        let next_b = prefetch_b(loader_b, next, tile.batch);
{% endif %}
{% for k in range(UNROLL) %}
        {
{{ multiply(k) }}
        }
{% endfor %}
        workgroupBarrier();
        if present == first { break; }
        present = next;
        stage_a(loader_a, next_a);
        stage_b(loader_b, next_b);
    }
