// Ends every compute pass, so that the host can tell whether the device ran them all.
// `nonce` comes with the latest uploads, so the total is wrong too if those were dropped.

struct PassCounter {
    total: u32,
    nonce: u32,
}

@group(0) @binding(0) var<storage, read_write> counter: PassCounter;

@compute @workgroup_size(1)
fn main() { counter.total += counter.nonce; }
