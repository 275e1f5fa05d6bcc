//! Lays tensors out in a few large buffers, so that one bind group serves a whole step.
//! Tensors whose lifetimes do not meet share memory.

use std::ops::{Range, RangeInclusive};

use crate::kernels::{Storage, Tensor};

/// WebGPU's default limit is 8 storage buffers, and the feed is one.
pub(super) const MOST_ARENAS: usize = 7;
/// In vec4s: a cache line. The first of each arena stays zero, for predicated loads to fall on.
const ALIGNMENT: usize = 8;

/// From the level of the schedule that writes a tensor to the last that reads it.
pub(super) type Lifetime = RangeInclusive<usize>;
pub(super) const ALWAYS: Lifetime = 0..=usize::MAX;

#[derive(Clone, Debug)]
pub(super) struct Allocation {
    /// In vec4s.
    pub room: Range<usize>,
    pub lifetime: Lifetime,
}

#[derive(Clone, Debug)]
pub(crate) struct Arena {
    pub storage: Storage,
    /// In the order of their offsets.
    taken: Vec<Allocation>,
}

impl Allocation {
    pub fn insert_into(self, taken: &mut Vec<Self>) {
        taken.insert(taken.partition_point(|it| it.room.start < self.room.start), self);
    }
}

/// The lowest offset at which so many vec4s are free for a whole lifetime.
pub(super) fn first_fit(taken: &[Allocation], size: usize, lifetime: &Lifetime) -> usize {
    let meets = |it: &&Allocation| it.lifetime.start() <= lifetime.end() && lifetime.start() <= it.lifetime.end();
    taken.iter().filter(meets).fold(0, |at, it| if at + size > it.room.start { at.max(it.room.end) } else { at })
}

impl Arena {
    pub fn bytes(&self) -> usize {
        self.taken.iter().map(|it| it.room.end).max().unwrap_or(0) * self.storage.vec4_bytes()
    }

    /// Places a tensor in the first of these arenas that has room for it, or in a new one.
    pub(super) fn place(
        arenas: &mut Vec<Self>,
        tensor: Tensor,
        lifetime: Lifetime,
        binding_bytes: usize,
    ) -> Option<Tensor> {
        let (storage, room) = (tensor.storage, binding_bytes / tensor.storage.vec4_bytes());
        let size = tensor.rows.checked_mul(tensor.pitch()).filter(|&size| size <= room)?.next_multiple_of(ALIGNMENT);
        (0..MOST_ARENAS).find_map(|index| {
            if index == arenas.len() {
                arenas.push(Self { storage, taken: vec![Allocation { room: 0..ALIGNMENT, lifetime: ALWAYS }] });
            }
            let arena = Some(&mut arenas[index]).filter(|arena| arena.storage == storage)?;
            let offset = Some(first_fit(&arena.taken, size, &lifetime)).filter(|offset| offset + size <= room)?;
            Allocation { room: offset..offset + size, lifetime: lifetime.clone() }.insert_into(&mut arena.taken);
            Some(Tensor { arena: index, offset, ..tensor })
        })
    }
}
