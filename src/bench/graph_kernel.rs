//! Runs a small graph as the planner lays it out, one task a dispatch, to check and time one of its tasks.

use std::cell::OnceCell;

use super::check::{Mismatch, random_values};
use super::kernel::{Compiled, Runnable};
use crate::exec::{ExecError, Feed, Program, Step};
use crate::gpu::Gpu;
use crate::graph::{Examples, Graph, MOMENTS, Source, Value, Weights};
use crate::model::Result;
use crate::plan::{MainLoop, PlanOptions, Schedule, plan};

/// Adam's rate and epsilon: large, so that its first step is far above the tolerance and follows the gradient's size.
pub(super) const RATE: f64 = 1.0;
pub(super) const EPSILON: f64 = 0.5;

/// Runs the graph, and looks for a wrong result.
type Verify = Box<dyn Fn(&mut Run) -> Result<Option<Mismatch>>>;

pub(super) struct GraphKernel {
    graph: Graph,
    /// The last task of this name is timed, with the one that finishes it.
    task: &'static str,
    pub main_loop: Option<MainLoop>,
    verify: Verify,
    /// Kept here because the feed borrows them.
    examples: OnceCell<Vec<f32>>,
}

/// The graph on the device, with seeded weights and one batch of examples.
pub(super) struct Run<'a> {
    pub program: Program,
    feed: Feed<'a>,
    /// The batch as it is stored.
    pub examples: &'a [f32],
    /// The weights before any step.
    pub weights: Weights,
}

/// A new graph and its batch.
pub(super) fn start(batch: usize, source: Source) -> Result<(Graph, Examples)> {
    let mut graph = Graph::new(batch)?;
    let examples = graph.examples(source)?;
    Ok((graph, examples))
}

/// Outputs `y` and trains on its square, so that the gradient by `y` is twice that output.
pub(super) fn minimise_square(graph: &mut Graph, y: Value) -> Result<()> {
    graph.output(y);
    let loss = graph.square(y);
    Ok(graph.minimise(&[loss], &[])?)
}

impl GraphKernel {
    pub fn new(
        graph: Graph,
        task: &'static str,
        verify: impl Fn(&mut Run) -> Result<Option<Mismatch>> + 'static,
    ) -> Self {
        Self { graph, task, main_loop: None, verify: Box::new(verify), examples: OnceCell::new() }
    }
}

impl Runnable for GraphKernel {
    fn run(&self, gpu: &Gpu) -> Result<Compiled<'_>> {
        let options = PlanOptions { schedule: Schedule::Plain, main_loop: self.main_loop, ..Default::default() };
        let plan = plan(&self.graph, gpu.profile(), options)?;
        let is_own = |reduces_split_k: bool| {
            plan.tasks()
                .enumerate()
                .filter(move |(_, it)| it.name == self.task && it.reduces_split_k == reduces_split_k)
                .last()
        };
        let (main, task) = is_own(false).expect("each kernel names a task of its graph");
        let timed =
            Vec::from_iter([main].into_iter().chain(is_own(true).map(|(index, _)| index).filter(|&it| it > main)));
        let tile = task.tiling().map(|(_, tile)| tile);

        let bytes = self.graph.batch * self.graph.source.map_or(0, |source| source.stride());
        let examples = self.examples.get_or_init(|| random_values(bytes.div_ceil(4)));
        let (mut program, weights) = (Program::new(gpu, plan)?, self.graph.initial_weights(0));
        program.load(&weights)?;
        let feed = Feed::new(&program, &bytemuck::cast_slice::<_, u8>(examples)[..bytes], None)?;
        let mut run = Run { program, feed, examples, weights };
        let mismatch = (self.verify)(&mut run)?;

        let Run { program, feed, .. } = run;
        let time = move |repeats| timed.iter().map(|&index| Ok(program.time_dispatch(&feed, index, repeats)?)).sum();
        Ok(Compiled { mismatch, tile, time: Box::new(time) })
    }
}

impl Run<'_> {
    /// Runs a step on the examples in their order, and gives the graph's outputs.
    pub fn step<const OUTPUTS: usize>(&mut self) -> Result<[Vec<f32>; OUTPUTS]> {
        let batch: Vec<u32> = (0..self.program.plan().graph.batch as u32).collect();
        let (step, mut outputs) = (Step { rate: RATE, epsilon: EPSILON, ..Step::new(&batch, 1) }, Vec::new());
        self.program.run_with_outputs(&mut self.feed, [step], |received| {
            outputs = received;
            Ok::<_, ExecError>(())
        })?;
        Ok(std::array::from_fn(|index| std::mem::take(&mut outputs[index])))
    }

    /// Adam's mean of a tensor's gradient.
    pub fn mean(&self, tensor: &str) -> Result<Vec<f32>> {
        Ok(self.program.optimiser_state()?.remove(&format!("{}{tensor}", MOMENTS[0])).map_or(vec![], |it| it.values))
    }
}
