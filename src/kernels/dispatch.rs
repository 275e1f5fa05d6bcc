//! Tasks that run together, and the launches that run them.

use std::ops::Range;

use serde::Serialize;

use super::Task;
use super::staging::Memory;
use crate::gpu::Profile;

/// Workgroups along one axis of a launch that every device allows.
pub(crate) const GRID_SIDE: usize = 65_535;
/// The most tasks in a dispatch. Their sizes then fit the 64 KiB of a uniform buffer.
pub(crate) const MOST_TASKS: usize = 96;

/// Tasks that share a shader's run.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Its tasks.
    pub tasks: Vec<Task>,
    /// Whether each workgroup runs all the tasks in turn on its own rows. Otherwise they are independent.
    pub chained: bool,
    /// Workgroups in all.
    pub groups: usize,
    /// One, unless that would have too many workgroups, or last long enough for the system to reset the device.
    pub launches: Vec<Launch>,
    pub(super) memory: Memory,
}

/// Some of a dispatch's workgroups.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Which.
    pub groups: Range<usize>,
    /// A rough measure of their time, in floating-point operations.
    pub work: f64,
    /// Where each unit gets one run of consecutive workgroups, each task's are interleaved among so many runs.
    interleave: usize,
}

/// The workgroups that run a task. Each takes so many of the task's tiles in turn.
#[derive(Serialize)]
pub(super) struct Span {
    pub first: usize,
    pub stop: usize,
    pub groups: usize,
    /// How many of the task's tiles each workgroup runs in turn: 1, except in a chain.
    pub repeats: usize,
}

impl Dispatch {
    pub(crate) fn independent(mut tasks: Vec<Task>, profile: &Profile) -> Self {
        // The slowest workgroups start first, so that quick ones fill the gaps at the end.
        tasks.sort_by_key(|task| std::cmp::Reverse((task.padded_flops() / task.groups as f64) as u64));
        let interleave = if profile.static_scheduling && tasks.len() > 1 { profile.saturating_groups() } else { 1 };
        let launches = launches(tasks.iter().map(|task| (task.groups, task.work())), interleave, profile);
        let (groups, memory) = (tasks.iter().map(|task| task.groups).sum(), room_for(&tasks, 0));
        Self { tasks, chained: false, groups, launches, memory }
    }

    /// `activations` are the vec4s of workgroup memory in which the tasks pass on their results.
    pub(crate) fn chain(tasks: Vec<Task>, groups: usize, activations: usize, profile: &Profile) -> Self {
        let launches = launches([(groups, tasks.iter().map(Task::work).sum())], 1, profile);
        Self { memory: room_for(&tasks, activations), tasks, chained: true, groups, launches }
    }

    /// Gives them all the workgroup memory of the one shader that they will share.
    pub(crate) fn equalise_workgroup_memory(dispatches: &mut [Self]) {
        let memory = dispatches.iter().map(|dispatch| dispatch.memory).fold(Memory::default(), Memory::max);
        dispatches.iter_mut().for_each(|dispatch| dispatch.memory = memory);
    }

    /// The bytes of workgroup memory that it declares.
    pub fn workgroup_bytes(&self) -> usize {
        self.memory.bytes()
    }

    /// Its tasks' names.
    pub fn name(&self) -> String {
        let names: Vec<_> = self.tasks.iter().map(Task::label).collect();
        names.join(if self.chained { " > " } else { " | " })
    }

    pub(super) fn spans(&self) -> Vec<Span> {
        let span = |next: &mut usize, task: &Task| {
            let (first, groups) = if self.chained { (0, self.groups) } else { (*next, task.groups) };
            *next += groups;
            Some(Span { first, stop: first + groups, groups, repeats: task.groups / groups })
        };
        self.tasks.iter().scan(0, span).collect()
    }

    /// Whether a shader of its own must read its launch's arguments from a buffer, because they vary.
    pub(crate) fn takes_arguments(&self) -> bool {
        self.launches.len() > 1
    }

    /// `Launch` in `shaders/dispatch.wgsl`.
    pub(crate) fn arguments(&self, launch: &Launch) -> [u32; 4] {
        [launch.groups.start, launch.groups.end, launch.interleave, self.tasks.len()].map(|word| word as u32)
    }
}

impl Launch {
    /// The workgroups along x and y.
    pub fn grid(&self) -> [usize; 2] {
        [self.groups.len().div_ceil(self.interleave), self.interleave]
    }
}

fn room_for(tasks: &[Task], activations: usize) -> Memory {
    tasks.iter().map(|task| task.memory).fold(Memory { activations, ..Memory::default() }, Memory::max)
}

/// Cuts runs of workgroups, each given as their count and all their work, into launches of at most one submission's work.
fn launches(runs: impl IntoIterator<Item = (usize, f64)>, interleave: usize, profile: &Profile) -> Vec<Launch> {
    let (mut launches, mut open) = (Vec::new(), Launch { groups: 0..0, work: 0.0, interleave });
    for (mut left, work) in runs {
        let each = work / left as f64;
        while left > 0 {
            let room = (((profile.submission_flops - open.work) / each) as usize).min(GRID_SIDE - open.groups.len());
            if room == 0 && !open.groups.is_empty() {
                let next = Launch { groups: open.groups.end..open.groups.end, work: 0.0, interleave };
                launches.push(std::mem::replace(&mut open, next));
                continue;
            }
            let taken = room.clamp(1, left);
            (open.groups.end, open.work, left) =
                (open.groups.end + taken, open.work + taken as f64 * each, left - taken);
        }
    }
    launches.push(open);
    launches
}
