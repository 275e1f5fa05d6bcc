//! Times one product of a network on its own, with its real epilogue and any of its tiles.

use std::sync::Arc;

use serde::Serialize;

use super::Workload;
use crate::exec::{Feed, Program, Step};
use crate::gpu::{Gpu, Profile};
use crate::graph::Graph;
use crate::kernels::Product;
use crate::model::Result;
use crate::plan::{PlanOptions, Precision, Schedule, Task, Tile, plan_with_tile, ranked_tiles};

/// A round repeats the product until that lasts this long.
const ROUND_SECONDS: f64 = 0.004;
const MOST_REPEATS: f64 = 200.0;
const ROUNDS: usize = 4;
/// A tile this many times slower than its rival needs no further round.
const HOPELESS: f64 = 2.0;

/// A tile, and how fast it was.
#[derive(Clone, Debug, Serialize)]
pub struct TileTiming {
    /// The tile, as the kernel benchmark shows it.
    pub tile: String,
    /// Microseconds, by the device's clock where it has one: the best of a few rounds.
    pub us: f64,
    /// The rate of its useful operations.
    pub gflops: f64,
}

pub(super) struct IsolatedProduct {
    graph: Arc<Graph>,
    /// The name of its task.
    pub name: String,
    pub product: Product,
    pub precision: Precision,
}

impl IsolatedProduct {
    /// The workload's distinct products that have at least this share of its operations.
    pub fn all_of(workload: &Workload, precision: Precision, least_share: f64) -> Result<Vec<Self>> {
        let (graph, mut all) = (Arc::new(workload.graph()?), Vec::<Self>::new());
        let products = || graph.nodes.iter().filter_map(|node| Some((&node.name, node.op.product()?)));
        let least_flops = least_share * products().map(|(_, product)| product.flops()).sum::<f64>();
        for (name, product) in products() {
            if product.flops() >= least_flops && all.iter().all(|known| known.product != product) {
                all.push(Self { graph: graph.clone(), name: name.clone(), product, precision });
            }
        }
        Ok(all)
    }

    /// All its tiles, the planner's choice first.
    pub fn tiles(&self, profile: &Profile) -> Vec<Tile> {
        ranked_tiles(self.product, profile, self.options())
    }

    /// A program of just this product, and of the sum that finishes it if it is split.
    pub fn compile(&self, gpu: &Gpu, tile: Tile) -> Result<Program> {
        let mut plan = plan_with_tile(&self.graph, gpu.profile(), self.options(), Some((self.product, tile)))?;
        let is_own = |task: &Task| task.name == self.name && (task.tiling().is_some() || task.reduces_split_k);
        plan.dispatches.retain(|dispatch| is_own(&dispatch.tasks[0]));
        Ok(Program::new(gpu, plan)?)
    }

    /// The seconds that such a program takes. `rival` is the best time of other tiles.
    pub fn seconds(&self, mut program: Program, rival: f64) -> Result<f64> {
        let example = vec![0_u8; self.graph.source.map_or(0, |source| source.stride())];
        let mut feed = Feed::new(&program, &example, None)?;
        // This gives the epilogue its step's values, and makes any driver compile.
        program.run(&mut feed, [Step::new(&vec![0; self.graph.batch], 1)])?;
        program.take_totals()?;
        let time = |repeats: usize| -> Result<f64> {
            (0..program.plan().dispatches.len()).map(|index| Ok(program.time_dispatch(&feed, index, repeats)?)).sum()
        };
        let (repeats, mut best) = ((ROUND_SECONDS / time(1)?).clamp(1.0, MOST_REPEATS) as usize, f64::INFINITY);
        for _ in 0..ROUNDS {
            best = best.min(time(repeats)?);
            if best > HOPELESS * rival {
                break;
            }
        }
        Ok(best)
    }

    pub fn timing(&self, tile: Tile, seconds: f64) -> TileTiming {
        TileTiming { tile: tile.to_string(), us: 1e6 * seconds, gflops: self.product.flops() / seconds / 1e9 }
    }

    fn options(&self) -> PlanOptions {
        PlanOptions {
            precision: self.precision,
            schedule: Schedule::Plain,
            generic_shader: Some(false),
            ..Default::default()
        }
    }
}
