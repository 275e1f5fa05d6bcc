//! Turns each job into its task, or into two where its sum is split among workgroups.

use super::fuse::Job;
use super::heaps::{Heaps, MOST_HEAPS};
use super::{PlanError, PlanOptions, Precision};
use crate::gpu::{DeviceKind, Profile};
use crate::graph::{Graph, Layout, Node, Op, Value};
use crate::kernels::{End, Input, MainLoop, Product, Reduction, Stage, Task, Tensor, Tile};

const MIB: usize = 1 << 20;
/// In vec4s. Rows a multiple of this wide crowd into a few sets of a CPU's cache, unless a cache line parts them.
const CROWDING_WIDTH: usize = 32;
const CACHE_LINE: usize = 4;

/// A job's tasks.
pub(super) struct Lowered {
    /// Leaves partial sums for `last` to finish.
    pub partial: Option<Task>,
    pub last: Task,
}

pub(super) struct Lowering<'a> {
    graph: &'a Graph,
    profile: &'a Profile,
    options: PlanOptions,
    pub heaps: Heaps,
    pub places: Vec<Option<Tensor>>,
    pub transient: Vec<Tensor>,
    pub status: Tensor,
}

impl<'a> Lowering<'a> {
    /// Places every value that outlives its job.
    pub fn new(graph: &'a Graph, jobs: &[Job], profile: &'a Profile, options: PlanOptions) -> Result<Self, PlanError> {
        let mut heaps = Heaps::new(profile.binding_bytes);
        let mut places = vec![None; graph.nodes.len()];
        let too_large = || PlanError::ModelTooLarge {
            need_mib: graph
                .parameters
                .iter()
                .map(|it| bytes(graph.shape(it.value).extent()))
                .sum::<usize>()
                .div_ceil(MIB),
            device: profile.name.clone(),
            limit_mib: profile.binding_bytes / MIB,
        };
        for parameter in &graph.parameters {
            let place = heaps.place_parameter(graph.shape(parameter.value).extent());
            places[parameter.value.0] = Some(place.ok_or_else(too_large)?);
        }
        let status = heaps.place([1, 1], 0).ok_or_else(too_large)?;
        let mut lowering = Self { graph, profile, options, heaps, places, transient: vec![], status };

        let mut stored: Vec<Value> = jobs.iter().flat_map(|job| &job.reads).chain(&graph.outputs).copied().collect();
        stored.retain(|value| lowering.places[value.0].is_none());
        stored.sort_by_key(|&value| (std::cmp::Reverse(bytes(graph.shape(value).extent())), value));
        stored.dedup();
        let need = stored.iter().map(|&value| bytes(graph.shape(value).extent())).fold(0, usize::saturating_add);
        for value in stored {
            lowering.places[value.0] = Some(lowering.place(value, graph.shape(value).extent(), need)?);
        }
        Ok(lowering)
    }

    /// In a chain, `chain_rows` are the rows that each workgroup owns.
    pub fn tasks(&mut self, job: &Job, chain_rows: Option<usize>) -> Result<Lowered, PlanError> {
        let (first, profile) = (job.values[0], self.profile);
        let node = self.graph.node(first);
        let (name, end) = (node.name.clone(), self.end(job));
        let operand = |position: usize| self.places[node.inputs[position].0].expect("a job's reads are stored");
        let [rows, width] = node.shape.extent();
        let (splits, main): (usize, Box<dyn Fn(End) -> Task>) = match node.op {
            Op::Product(product) => {
                let (tile, operands) = (self.tile(&product, chain_rows), [operand(0), operand(1)]);
                (tile.splits, Box::new(move |end| Task::product(name.clone(), end, product, operands, tile)))
            }
            Op::Sum(sum) => {
                let (splits, terms) = (sum.splits(profile), operand(0));
                (splits, Box::new(move |end| Task::sum(name.clone(), end, profile, sum, terms, splits)))
            }
            _ => (1, Box::new(move |end| Task::map(name.clone(), end, profile, chain_rows))),
        };
        if splits == 1 {
            let mut last = main(end);
            last.keeps_rows = self.threads_keep_rows(chain_rows);
            return Ok(Lowered { partial: None, last });
        }
        let need = 16 * self.heaps.sizes[1..].iter().sum::<usize>() + bytes([rows * splits, width]);
        let partials = self.place(first, [rows * splits, width], need)?;
        let store = Stage { op: None, inputs: vec![], lanes: None, store: Some(partials), updates: vec![] };
        let partial =
            main(End { rows: partials.rows, width, rows_an_example: None, fetches: vec![], stages: vec![store] });
        let soft = matches!(node.op, Op::Sum(sum) if sum.soft);
        let finish = Reduction { soft, ..Reduction::plain(1, splits, rows * width) };
        Ok(Lowered {
            partial: Some(partial),
            last: Task::sum(format!("{} finish", node.name), end, profile, finish, partials, 1),
        })
    }

    /// Barriers are dear on software drivers, whose few threads can instead take four rows each.
    fn threads_keep_rows(&self, chain_rows: Option<usize>) -> bool {
        chain_rows == Some(4 * self.profile.threads)
    }

    fn tile(&self, product: &Product, chain_rows: Option<usize>) -> Tile {
        let PlanOptions { precision, main_loop, rank, .. } = self.options;
        // The f16 and f32 loops may share a dispatch, and cannot share an array.
        let shares = if precision == Precision::F16 || main_loop == Some(MainLoop::Cooperative) { 2 } else { 1 };
        // A chain's workgroup takes its tiles in turn, as on a device that its workgroups fill, at two a unit.
        let units = chain_rows.map_or(self.profile.units, |rows| self.graph.batch.div_ceil(2 * rows));
        let profile = Profile { units, workgroup_bytes: self.profile.workgroup_bytes / shares, ..self.profile.clone() };
        let usual = |precision| Tile::main_loops(product, &profile, precision);
        let choices = match chain_rows {
            Some(_) => vec![&[MainLoop::Registers][..]],
            None => vec![main_loop.as_slice(), usual(precision), usual(Precision::F32)],
        };
        let allowed = |tile: &Tile| {
            chain_rows.is_none_or(|rows| tile.sizes()[0] == rows && tile.splits == 1)
                && (!self.threads_keep_rows(chain_rows) || tile.team[0] == profile.threads)
        };
        let mut lists = choices.into_iter().map(|main_loops| Tile::ranked(product, &profile, main_loops, allowed));
        let tiles = lists.find(|tiles| !tiles.is_empty()).expect("register tiles fit any device");
        tiles[rank % tiles.len()]
    }

    fn end(&self, job: &Job) -> End {
        let shape = self.graph.shape(job.values[0]);
        let stored = |value: &Value| self.places[value.0].expect("a job's reads are stored");
        let mut fetches = Vec::new();
        let mut stages = Vec::new();
        for value in &job.values {
            let node = self.graph.node(*value);
            let mut stage =
                Stage { op: None, inputs: vec![], lanes: None, store: self.places[value.0], updates: vec![] };
            if let Op::Pointwise(op) = node.op {
                stage.op = Some(op);
                stage.lanes = node.shape.layout.lanes().filter(|_| op.dirties_padding());
                if op.updates() {
                    stage.updates = node.inputs[1..].iter().map(stored).collect();
                }
                for input in &node.inputs {
                    stage.inputs.push(match (self.graph.node(*input).op, job.values.binary_search(input)) {
                        (Op::Seed { beta }, _) => Input::Seed(beta),
                        (_, Ok(earlier)) => Input::Local(earlier),
                        _ => Input::Fetched(fetches.iter().position(|it| *it == stored(input)).unwrap_or_else(|| {
                            fetches.push(stored(input));
                            fetches.len() - 1
                        })),
                    });
                }
            }
            stages.push(stage);
        }
        let rows_an_example = shape.batched.then_some(shape.rows / self.graph.batch);
        End { rows: shape.rows, width: shape.width(), rows_an_example, fetches, stages }
    }

    /// The host and the convolutions take their tensors to have no gaps.
    fn gap(&self, value: Value) -> usize {
        let Node { op, shape, .. } = self.graph.node(value);
        let seen_by_host = *op == Op::State || self.graph.outputs.contains(&value);
        let crowded = matches!(shape.layout, Layout::Plain(_)) && shape.width().is_multiple_of(CROWDING_WIDTH);
        if self.profile.kind == DeviceKind::Software && shape.batched && crowded && !seen_by_host {
            CACHE_LINE
        } else {
            0
        }
    }

    /// `total` is what all the step's tensors need, for the error.
    fn place(&mut self, value: Value, extent: [usize; 2], total: usize) -> Result<Tensor, PlanError> {
        let gap = self.gap(value);
        let place = self.heaps.place(extent, gap);
        self.transient.extend(place.filter(|_| self.graph.node(value).op != Op::State));
        place.ok_or_else(|| {
            let (batch, binding) = (self.graph.batch, self.profile.binding_bytes);
            // Tensors do not pack perfectly, so only half of all the heaps is promised.
            let limits = [(bytes([extent[0], extent[1] + gap]), binding), (total, binding * (MOST_HEAPS - 1) / 2)];
            let (need, limit) = limits[usize::from(limits[0].0 <= binding)];
            let share = limits.iter().map(|&(need, limit)| limit as f64 / need as f64).fold(1.0, f64::min);
            PlanError::BatchTooLarge {
                layer: self.graph.node(value).name.clone(),
                batch,
                need_mib: need.div_ceil(MIB),
                device: self.profile.name.clone(),
                limit_mib: limit / MIB,
                fitting_batch: (0.95 * share * batch as f64) as usize,
            }
        })
    }
}

fn bytes([rows, width]: [usize; 2]) -> usize {
    rows.saturating_mul(width).saturating_mul(16)
}
