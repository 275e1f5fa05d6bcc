//! Groups ops into jobs: a product or a sum, and the pointwise ops that can run in its epilogue.

use std::collections::BTreeSet;

use crate::graph::{Graph, Op, Value};
use crate::kernels::Product;

#[derive(Debug, Default)]
pub(super) struct Job {
    /// Its ops, in order. Only the first may be a product or a sum. A parameter alone is copied to f16.
    pub values: Vec<Value>,
    /// Tensors that it reads from storage.
    pub reads: BTreeSet<Value>,
    /// Those whose f16 copies it reads.
    pub f16_reads: BTreeSet<Value>,
    /// The jobs that must end before it starts. All are earlier in the list.
    pub after: BTreeSet<usize>,
}

pub(super) fn fuse(graph: &Graph, in_f16: impl Fn(&Product) -> bool) -> Vec<Job> {
    let needed = needed(graph);
    let mut jobs: Vec<Job> = Vec::new();
    let mut job_of: Vec<Option<usize>> = vec![None; graph.nodes.len()];
    for (index, node) in graph.nodes.iter().enumerate() {
        if !needed[index] || matches!(node.op, Op::Parameter(_) | Op::State | Op::Seed { .. }) {
            continue;
        }
        // The job that makes its last input has all the others at hand too.
        let latest = node.inputs.iter().filter_map(|input| job_of[input.0]).max();
        let same_cells = |&job: &usize| graph.shape(jobs[job].values[0]).extent() == node.shape.extent();
        // So has a later one that waits for it, which is how draws and their log-ratios share their noise.
        let waits_with_no_loop = |&job: &usize| {
            let Job { values, after, .. } = &jobs[job];
            latest.is_some_and(|it| after.contains(&it)) && matches!(graph.node(values[0]).op, Op::Pointwise(_))
        };
        let hosts = latest.into_iter().chain((0..jobs.len()).filter(waits_with_no_loop));
        let joined = hosts.filter(|_| matches!(node.op, Op::Pointwise(_))).find(same_cells);
        if node.op.product().is_some_and(|product| in_f16(&product)) {
            let makers = node.inputs.iter().map(|&input| job_of[input.0].unwrap_or_else(|| copier(&mut jobs, input)));
            let (after, f16_reads) = (makers.collect(), node.inputs.iter().copied().collect());
            job_of[index] = Some(jobs.len());
            jobs.push(Job { values: vec![Value(index)], f16_reads, after, ..Job::default() });
            continue;
        }
        let job = joined.unwrap_or_else(|| {
            jobs.push(Job::default());
            jobs.len() - 1
        });
        job_of[index] = Some(job);
        jobs[job].values.push(Value(index));
        for &input in node.inputs.iter().filter(|input| job_of[input.0] != Some(job)) {
            if !matches!(graph.node(input).op, Op::Seed { .. }) {
                jobs[job].reads.insert(input);
                jobs[job].after.extend(job_of[input.0]);
            }
        }
        if node.op.updates() {
            // Write after read: weights change only once nothing in the step needs the old ones.
            let readers: Vec<_> = (0..job).filter(|&other| jobs[other].reads.contains(&node.inputs[1])).collect();
            jobs[job].after.extend(readers);
        }
    }
    jobs
}

/// The job that copies a weight to f16. It does so in every step, so that the copy is never out of date.
fn copier(jobs: &mut Vec<Job>, weight: Value) -> usize {
    jobs.iter().position(|job| job.values == [weight]).unwrap_or_else(|| {
        jobs.push(Job { values: vec![weight], reads: BTreeSet::from([weight]), ..Job::default() });
        jobs.len() - 1
    })
}

/// Which nodes an output or an update depends on.
fn needed(graph: &Graph) -> Vec<bool> {
    let mut needed: Vec<bool> = graph.nodes.iter().map(|node| node.op.updates()).collect();
    graph.outputs.iter().for_each(|output| needed[output.0] = true);
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        if needed[index] {
            node.inputs.iter().for_each(|input| needed[input.0] = true);
        }
    }
    needed
}
