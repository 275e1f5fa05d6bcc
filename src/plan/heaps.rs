//! Lays tensors out in a few large buffers, so that one bind group serves a whole step.

use crate::kernels::Tensor;

/// WebGPU's default limit is 8 storage buffers, and the feed is one.
pub(super) const MOST_HEAPS: usize = 7;
/// In vec4s: a cache line. The first of each heap stays zero, for guarded loads to fall on.
const ALIGNMENT: usize = 8;

/// Heap 0 holds the parameters and nothing else, so that two plans of one network can share it.
pub(super) struct Heaps {
    pub sizes: Vec<usize>,
    limit: usize,
}

impl Heaps {
    pub fn new(binding_bytes: usize) -> Self {
        Self { sizes: vec![ALIGNMENT], limit: binding_bytes / 16 }
    }

    pub fn place_parameter(&mut self, extent: [usize; 2]) -> Option<Tensor> {
        self.place_in(0, extent, 0)
    }

    pub fn place(&mut self, extent: [usize; 2], gap: usize) -> Option<Tensor> {
        (1..MOST_HEAPS).find_map(|heap| {
            self.sizes.resize(self.sizes.len().max(heap + 1), ALIGNMENT);
            self.place_in(heap, extent, gap)
        })
    }

    fn place_in(&mut self, heap: usize, [rows, width]: [usize; 2], gap: usize) -> Option<Tensor> {
        let offset = self.sizes[heap];
        let end = offset + rows.checked_mul(width + gap)?.next_multiple_of(ALIGNMENT);
        (end <= self.limit).then(|| {
            self.sizes[heap] = end;
            Tensor { heap, offset, rows, width, gap }
        })
    }
}
