//! Puts tasks into as few dispatches as their hazards allow.

use super::fuse::Job;
use super::lower::Lowered;
use super::{PlanOptions, Schedule};
use crate::gpu::{DeviceKind, Profile};
use crate::graph::{Graph, Op};
use crate::kernels::{Direction, Dispatch, Task};

/// Every workgroup of a chain reads all the weights, so it pays only for networks with no more than these.
const CHAIN_WEIGHTS: usize = 100_000;
/// Nor does it pay once launching the tasks is a small part of their time.
const CHAIN_FLOPS: f64 = 3e8;
/// Keeps a chain's loops, which run one after another, within what every driver allows.
const CHAIN_TURNS: usize = 30_000;

/// The jobs that need only their own rows of the batch, and so can run in turn without leaving a workgroup.
pub(super) struct Chain {
    members: Vec<bool>,
    rows: usize,
}

impl Chain {
    pub fn find(graph: &Graph, jobs: &[Job], profile: &Profile, options: PlanOptions) -> Option<Self> {
        let products = || jobs.iter().filter_map(|job| graph.node(job.values[0]).op.product());
        let weights: usize =
            graph.parameters.iter().map(|it| graph.shape(it.value)).map(|it| 4 * it.rows * it.width()).sum();
        let small = weights <= CHAIN_WEIGHTS && products().map(|product| product.flops()).sum::<f64>() <= CHAIN_FLOPS;
        let wanted = options.schedule == Schedule::Chained || (options.schedule == Schedule::Fastest && small);
        if !wanted || products().map(|it| 4 * it.large * it.small / profile.threads).sum::<usize>() > 4 * CHAIN_TURNS {
            return None;
        }
        let mut members: Vec<bool> = Vec::new();
        for job in jobs {
            let node = graph.node(job.values[0]);
            let row_local = match node.op {
                Op::Product(product) => product.window.is_none() && product.direction != Direction::Outer,
                op => matches!(op, Op::Pointwise(_)),
            };
            let one_row_each = node.shape.batched && node.shape.rows == graph.batch;
            members.push(row_local && one_row_each && job.after.iter().all(|&earlier| members[earlier]));
        }
        let most_rows = if profile.kind == DeviceKind::Software { 32 } else { 16 };
        let rows = (graph.batch / profile.units).next_power_of_two().clamp(4, most_rows);
        (members.iter().filter(|&&member| member).count() > 1).then_some(Self { members, rows })
    }

    /// The rows that a workgroup owns, if this job is a member.
    pub fn rows_of(&self, job: usize) -> Option<usize> {
        self.members[job].then_some(self.rows)
    }
}

/// Runs each task as early as it can: the chain first, then level by level.
pub(super) fn dispatches(
    graph: &Graph,
    jobs: &[Job],
    tasks: Vec<Lowered>,
    chain: Option<Chain>,
    schedule: Schedule,
    profile: &Profile,
) -> Vec<Dispatch> {
    let mut chained = Vec::new();
    let mut levels: Vec<Vec<Task>> = Vec::new();
    let mut add = |level: usize, task: Task| {
        levels.resize_with(levels.len().max(level + 1), Vec::new);
        levels[level].push(task);
    };
    // The first level that may read each job's results.
    let mut ready: Vec<usize> = Vec::new();
    for (index, (job, Lowered { partial, last })) in jobs.iter().zip(tasks).enumerate() {
        if chain.as_ref().is_some_and(|chain| chain.members[index]) {
            chained.push(last);
            ready.push(0);
            continue;
        }
        let mut level = job.after.iter().map(|&earlier| ready[earlier]).max().unwrap_or(0);
        if let Some(partial) = partial {
            // Partial sums wait for their operands alone; only the end has other hazards.
            let operands = &graph.node(job.values[0]).inputs;
            let makes_operand = |&&earlier: &&usize| operands.iter().any(|it| jobs[earlier].values.contains(it));
            let start = job.after.iter().filter(makes_operand).map(|&earlier| ready[earlier]).max().unwrap_or(0);
            add(start, partial);
            level = level.max(start + 1);
        }
        add(level, last);
        ready.push(level + 1);
    }
    if schedule == Schedule::Plain {
        levels = levels.into_iter().flatten().map(|task| vec![task]).collect();
    }
    let chain = chain.map(|chain| Dispatch::chain(chained, graph.batch.div_ceil(chain.rows)));
    chain.into_iter().chain(levels.into_iter().map(|tasks| Dispatch::independent(tasks, profile))).collect()
}
