// Ends every compute pass, so that the host can tell whether the device ran them all.
// `stamp` comes with the latest uploads, so the total is wrong too if those were dropped.

struct Tally {
    total: u32,
    stamp: u32,
}

@group(0) @binding(0) var<storage, read_write> tally: Tally;

@compute @workgroup_size(1)
fn main() { tally.total += tally.stamp; }
