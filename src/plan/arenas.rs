//! Lays tensors out in a few large buffers, so that one bind group serves a whole step.

use crate::kernels::{Storage, Tensor};

/// WebGPU's default limit is 8 storage buffers, and the feed is one.
pub(super) const MOST_ARENAS: usize = 7;
/// In vec4s: a cache line. The first of each arena stays zero, for guarded loads to fall on.
const ALIGNMENT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arena {
    pub storage: Storage,
    vec4s: usize,
}

/// Arena 0 holds the parameters and nothing else, so that two plans of one network can share it.
pub(super) struct Arenas {
    pub all: Vec<Arena>,
    binding_bytes: usize,
}

impl Arena {
    pub fn bytes(&self) -> usize {
        self.vec4s * self.storage.vec4_bytes()
    }
}

impl Arenas {
    pub fn new(binding_bytes: usize) -> Self {
        Self { all: vec![Arena { storage: Storage::F32, vec4s: ALIGNMENT }], binding_bytes }
    }

    pub fn place_parameter(&mut self, extent: [usize; 2]) -> Option<Tensor> {
        self.place_in(0, Storage::F32, extent, 0)
    }

    pub fn place(&mut self, storage: Storage, extent: [usize; 2], gap: usize) -> Option<Tensor> {
        (1..MOST_ARENAS).find_map(|arena| {
            self.all.resize(self.all.len().max(arena + 1), Arena { storage, vec4s: ALIGNMENT });
            self.place_in(arena, storage, extent, gap)
        })
    }

    fn place_in(&mut self, arena: usize, storage: Storage, [rows, width]: [usize; 2], gap: usize) -> Option<Tensor> {
        let offset = self.all[arena].vec4s;
        let end = offset + rows.checked_mul(width + gap)?.next_multiple_of(ALIGNMENT);
        (self.all[arena].storage == storage && end <= self.binding_bytes / storage.vec4_bytes()).then(|| {
            self.all[arena].vec4s = end;
            Tensor { storage, arena, offset, rows, width, gap }
        })
    }
}
