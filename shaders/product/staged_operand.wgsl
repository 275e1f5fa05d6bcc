// Brings an operand's tiles to workgroup memory, in the orientation that they are stored in.
// A slot is a vec4 there. Slots are a signed base plus a constant, which compilers fold into the instruction.

// A thread's share of a tile: LOADS vec4s.
struct Loader {
    offsets: array<vec3u, LOADS>,
    first_k: u32,
    first_slot: i32,
    has_work: bool,
}

alias Loaded = array<Element, LOADS>;

fn loader_of(corner: u32, thread: u32, batch: u32) -> Loader {
    let row = thread / TILE_WIDTH % TILE_ROWS;
    let column = thread % TILE_WIDTH;
    let first = select(corner + column, corner * 4u + row, K_MAJOR);
    let offsets = array(
{% for vec4 in loads %}
        mn_offset(first + {{ vec4.mn }}u, batch),
{% endfor %}
    );
    let slot = i32(row % 4u * ROW_SLOTS + row / 4u * FOUR_ROW_SLOTS + column);
    return Loader(offsets, select(row, column, K_MAJOR), slot, (LOADERS == THREADS) | (thread < LOADERS));
}

fn load_tile(loader: Loader, iteration: u32, batch: u32, may_overrun: bool) -> Loaded {
    let k = iteration * K_STEP + loader.first_k;
    return Loaded(
{% for vec4 in loads %}
        load(loader.offsets[{{ loop.index0 }}], k + {{ vec4.k }}u, batch, may_overrun),
{% endfor %}
    );
}

// The same for a tile that lies within K.
fn prefetch(loader: Loader, iteration: u32, batch: u32) -> Loaded {
{% if load_offsets %}
    // One address serves all loads. The mask changes nothing, but its bound lets a compiler fold the offsets in.
    let base = (loader.offsets[0] + k_offset(iteration * K_STEP + loader.first_k, batch)).x & 0xfffffffu;
    return Loaded({% for load_offset in load_offsets %}load_at(base + {{ load_offset }}u, true), {% endfor %});
{% else %}
    return load_tile(loader, iteration, batch, false);
{% endif %}
}

fn stage(loader: Loader, loaded: Loaded) {
    if loader.has_work {
{% for vec4 in loads %}
        store_slot(loader.first_slot + {{ vec4.slot }}, loaded[{{ loop.index0 }}]);
{% endfor %}
    }
}

// The slot of a worker's first block.
fn worker_slot(mn: u32, k: u32) -> i32 { return i32(mn * MN_SLOTS + k * K_SLOTS); }

// From there to its block `mn`, in unrolled step `k`.
fn block_slot(first: i32, mn: i32, k: i32) -> i32 {
    return first + (FIRST_SLOT + mn * (WORKERS_MN * MN_SLOTS) + k * (WORKERS_K * K_SLOTS));
}
{% if not cooperative %}

fn staged_block(slot: i32) -> Block {
    let stored = Block(scratch[slot], scratch[slot + ROW_SLOTS], scratch[slot + 2 * ROW_SLOTS], scratch[slot + 3 * ROW_SLOTS]);
    return {{ "transposed" if transposed }}(stored);
}
{% endif %}
