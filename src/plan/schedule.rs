//! Puts tasks into as few dispatches as their hazards allow.

use super::Schedule;
use super::fuse::Job;
use super::lower::Lowered;
use super::tiling::Tiler;
use crate::graph::Graph;
use crate::kernels::{Dispatch, MOST_TASKS, Task};

/// Runs each task as early as it can: the chain first, then level by level.
pub(super) fn dispatches(graph: &Graph, jobs: &[Job], tasks: Vec<Lowered>, tiler: &Tiler) -> Vec<Dispatch> {
    let Tiler { chain, profile, options, .. } = *tiler;
    let mut chained = Vec::new();
    let mut levels: Vec<Vec<Task>> = Vec::new();
    let mut add = |level: usize, task: Task| {
        levels.resize_with(levels.len().max(level + 1), Vec::new);
        levels[level].push(task);
    };
    // The first level that may read each job's results.
    let mut ready: Vec<usize> = Vec::new();
    for (index, (job, Lowered { partial, last })) in jobs.iter().zip(tasks).enumerate() {
        if chain.is_some_and(|chain| chain.members[index]) {
            chained.push(last);
            ready.push(0);
            continue;
        }
        let mut level = job.after.iter().map(|&earlier| ready[earlier]).max().unwrap_or(0);
        if let Some(partial) = partial {
            // Partial sums wait for their operands alone; only the epilogue has other hazards.
            let operands = &graph.node(job.values[0]).inputs;
            let makes_operand = |&&earlier: &&usize| operands.iter().any(|it| jobs[earlier].values.contains(it));
            let start = job.after.iter().filter(makes_operand).map(|&earlier| ready[earlier]).max().unwrap_or(0);
            add(start, partial);
            level = level.max(start + 1);
        }
        add(level, last);
        ready.push(level + 1);
    }
    let together = if options.schedule == Schedule::Plain { 1 } else { MOST_TASKS };
    let independent = levels.iter().flat_map(|level| level.chunks(together));
    let independent = independent.map(|tasks| Dispatch::independent(tiler.fit_together(tasks.to_vec()), profile));
    let chain = chain.map(|chain| Dispatch::chain(chained, graph.batch.div_ceil(chain.rows), chain.vec4s(), profile));
    chain.into_iter().chain(independent).collect()
}
