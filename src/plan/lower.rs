//! Turns each job into its task, or into two where its sum is split among workgroups.

use super::PlanError;
use super::chain::Chain;
use super::fuse::Job;
use super::places::Places;
use crate::gpu::Profile;
use crate::graph::{Graph, Op, Value};
use crate::kernels::{Epilogue, Input, Pointwise, Reduction, Stage, Task, Tensor, Tile, index_or_push};

/// A job's tasks.
pub(super) struct Lowered {
    /// Leaves partial sums for `last` to finish.
    pub partial: Option<Task>,
    pub last: Task,
}

pub(super) struct Lowering<'a> {
    pub graph: &'a Graph,
    pub profile: &'a Profile,
    pub places: Places<'a>,
    /// Whether all tasks share one shader.
    pub generic: bool,
}

impl Lowering<'_> {
    /// `chain` is given if the job is a member, and `tile` if it starts with a product.
    pub fn tasks(&mut self, job: &Job, chain: Option<&Chain>, tile: Option<Tile>) -> Result<Lowered, PlanError> {
        let (node, profile, generic) = (self.graph.node(job.values[0]), self.profile, self.generic);
        let (name, epilogue) = (node.name.clone(), self.epilogue(job, chain));
        let operand = |position: usize| match node.inputs[position] {
            value if job.f16_reads.contains(&value) => self.places.f16[&value],
            value => self.read(value, chain),
        };
        let (splits, main): (usize, Box<dyn Fn(Epilogue) -> Task>) = match (node.op, tile) {
            (Op::Product(product), Some(tile)) => {
                let operands = [operand(0), operand(1)];
                (tile.splits, Box::new(move |epilogue| Task::product(name.clone(), epilogue, product, operands, tile)))
            }
            (Op::Sum(sum), _) => {
                let (across, subject) = (sum.across(profile, generic), (sum, operand(0)));
                let splits = sum.splits(profile, across);
                (
                    splits,
                    Box::new(move |epilogue| Task::sum(name.clone(), epilogue, profile, subject, [across, splits])),
                )
            }
            _ => (1, Box::new(move |epilogue| Task::map(name.clone(), epilogue, profile, chain.map(|it| it.rows)))),
        };
        if splits == 1 {
            return Ok(Lowered { partial: None, last: main(epilogue) });
        }
        let (partials, [rows, width]) = (self.places.partial_sums(job.values[0], splits)?, node.shape.extent());
        let stages = vec![Stage { stores: vec![partials], ..Stage::default() }];
        let partial = main(Epilogue { rows: partials.rows, width, rows_an_example: None, fetches: vec![], stages });
        let soft = matches!(node.op, Op::Sum(sum) if sum.soft);
        let finish = Reduction { soft, ..Reduction::plain(1, splits, rows * width) };
        let (name, sharing) = (format!("{} finish", node.name), [finish.across(profile, generic), 1]);
        Ok(Lowered { partial: Some(partial), last: Task::sum(name, epilogue, profile, (finish, partials), sharing) })
    }

    fn read(&self, value: Value, chain: Option<&Chain>) -> Tensor {
        *chain.and_then(|chain| chain.activations.get(&value)).unwrap_or_else(|| &self.places.f32[&value])
    }

    fn epilogue(&self, job: &Job, chain: Option<&Chain>) -> Epilogue {
        let (mut fetches, mut stages) = (Vec::new(), Vec::new());
        for value in &job.values {
            let node = self.graph.node(*value);
            let mut fetch = |input: Value| Input::Fetched(index_or_push(&mut fetches, self.read(input, chain)));
            let mut stage = Stage { stores: Vec::from_iter(self.places.f16.get(value).copied()), ..Stage::default() };
            if let Op::Parameter(_) = node.op {
                stages.push(Stage { op: Some(Pointwise::Copy), inputs: vec![fetch(*value)], ..stage });
                continue;
            }
            let handed_on = chain.and_then(|chain| chain.activations.get(value));
            stage.stores.extend(self.places.f32.get(value).into_iter().chain(handed_on));
            if let Op::Pointwise(op) = node.op {
                stage.op = Some(op);
                stage.lanes = node.shape.layout.lanes().filter(|_| op.dirties_padding());
                if op.updates() {
                    stage.updates = node.inputs[1..].iter().map(|input| self.places.f32[input]).collect();
                }
                let input = |input: &Value| match (self.graph.node(*input).op, job.values.binary_search(input)) {
                    (Op::Seed { beta }, _) => Input::Seed(beta),
                    (_, Ok(earlier)) => Input::Local(earlier),
                    _ => fetch(*input),
                };
                stage.inputs = node.inputs.iter().map(input).collect();
            }
            stages.push(stage);
        }
        let shape = self.graph.shape(job.values[0]);
        let rows_an_example = shape.batched.then_some(shape.rows / self.graph.batch);
        Epilogue { rows: shape.rows, width: shape.width(), rows_an_example, fetches, stages }
    }
}
