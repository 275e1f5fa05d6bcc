//! Reductions along one axis, and how their threads share the work.

use super::{LONGEST_SUM, Lanes};
use crate::gpu::Profile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reducer {
    Sum,
    LogSumExp,
}

/// Reduces `[outer, length, inner]` vec4s over the length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reduction {
    pub reducer: Reducer,
    pub outer: usize,
    pub length: usize,
    pub inner: usize,
    /// Also reduces the four lanes, and leaves the result in each.
    pub across_lanes: bool,
    /// The lanes that a logsumexp over channels may count.
    pub lanes: Option<Lanes>,
}

/// Terms that a thread loads before it adds any.
pub(super) const UNROLL: usize = 8;

impl Reduction {
    pub fn new(reducer: Reducer, [outer, length, inner]: [usize; 3]) -> Self {
        Self { reducer, outer, length, inner, across_lanes: false, lanes: None }
    }

    pub fn outputs(&self) -> usize {
        self.outer * self.inner
    }

    /// The vec4s from one outer index to the next, and from one term to the next, in a tensor of this width and gap.
    /// None if they are not even.
    pub fn strides(&self, width: usize, gap: usize) -> Option<[usize; 2]> {
        match gap {
            0 => Some([self.length * self.inner, self.inner]),
            _ if self.inner == width => Some([self.length * (width + gap), width + gap]),
            _ if self.length * self.inner == width => Some([width + gap, self.inner]),
            _ => None,
        }
    }

    /// Outputs in a workgroup. Its other threads go along the length, if the outputs alone leave the device idle.
    /// `generic` code is the same for as many sizes as it can be.
    pub fn outputs_a_group(&self, profile: &Profile, generic: bool) -> usize {
        let coalesced = if self.inner == 1 { 2 } else { 8 };
        let outputs = self.outputs().next_power_of_two();
        match (profile.cheap_barriers, generic) {
            (false, true) => profile.threads,
            (false, false) => outputs.min(profile.threads),
            (true, true) => coalesced,
            (true, false) => {
                let to_fill = (2 * profile.saturating_groups() * profile.threads).div_ceil(self.outputs());
                let slices = self.length.div_ceil(UNROLL).min(to_fill).next_power_of_two();
                (profile.threads / slices).max(coalesced.min(outputs))
            }
        }
    }

    /// How many workgroups share each output. More than one needs a second sum to finish.
    pub fn splits(&self, profile: &Profile, generic: bool) -> usize {
        let across = self.outputs_a_group(profile, generic);
        let terms = self.length.div_ceil(profile.threads / across);
        let to_fill = profile.saturating_groups() / self.outputs().div_ceil(across);
        // Where loads are slow to return, even a short sum repays a second dispatch.
        let worth_it = if profile.prefetches { 8 * UNROLL } else { 4096 };
        let for_speed = if terms > worth_it { to_fill.min(terms / (2 * UNROLL)) } else { 1 };
        for_speed.max(terms.div_ceil(LONGEST_SUM))
    }
}
