//! Sums along one axis, and how their threads share the work.

use serde::Serialize;

use super::Lanes;
use crate::gpu::{DeviceKind, Profile};

/// Sums `[outer, depth, inner]` vec4s over the depth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Reduction {
    pub outer: usize,
    pub depth: usize,
    pub inner: usize,
    /// Takes -log(sum(exp(-x))) instead.
    pub soft: bool,
    /// Also sums the four lanes, and leaves the result in each.
    pub fold: bool,
    /// The lanes that a soft sum along a row may count.
    pub lanes: Option<Lanes>,
}

/// Terms that a thread loads before it adds any.
pub(super) const UNROLL: usize = 8;

impl Reduction {
    pub fn plain(outer: usize, depth: usize, inner: usize) -> Self {
        Self { outer, depth, inner, soft: false, fold: false, lanes: None }
    }

    pub fn outputs(&self) -> usize {
        self.outer * self.inner
    }

    /// Outputs in a workgroup. Its other threads go along the depth, if the outputs alone leave the device idle.
    pub(super) fn across(&self, profile: &Profile) -> usize {
        let coalesced = self.outputs().next_power_of_two().min(if self.inner == 1 { 2 } else { 8 });
        if profile.kind == DeviceKind::Software {
            return self.outputs().next_power_of_two().min(profile.threads);
        }
        let to_fill = (2 * profile.units * profile.threads).div_ceil(self.outputs());
        let slices = self.depth.div_ceil(UNROLL).min(to_fill).next_power_of_two();
        (profile.threads / slices).max(coalesced)
    }

    /// How many workgroups share each output. More than one needs a second sum to finish.
    pub fn splits(&self, profile: &Profile) -> usize {
        let across = self.across(profile);
        let terms = self.depth.div_ceil(profile.threads / across);
        let to_fill = profile.units / self.outputs().div_ceil(across);
        let worth_it = if profile.kind == DeviceKind::Software { 4096 } else { 8 * UNROLL };
        let for_speed = if terms > worth_it { to_fill.min(terms / (2 * UNROLL)) } else { 1 };
        for_speed.max(terms.div_ceil(super::tile::LONGEST_SUM))
    }
}
