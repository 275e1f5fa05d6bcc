//! Runs the planner's passes in order.

use super::arenas::Arena;
use super::chain::{Chain, has_few_weights};
use super::fuse::{Fusion, fuse};
use super::lower::Lowering;
use super::places::{Content, Placer, Places};
use super::schedule::schedule;
use super::tiling::{Tiler, in_f16};
use super::{PlanError, PlanOptions, Schedule};
use crate::gpu::Profile;
use crate::graph::{Graph, Op, Value};
use crate::kernels::{Codegen, Dispatch, MOST_TASKS, Precision, Product, Task, Tensor, Tile};

/// With more kernels than these, any compiler takes long over a shader for each.
const MANY_KERNELS: usize = 64;
/// The most values that a kernel may make and read, if its sizes are to fit a row of a generic shader's table.
const MOST_GENERIC_VALUES: usize = 32;

/// Everything needed to replay a graph's step.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) dispatches: Vec<Dispatch>,
    pub(crate) graph: Graph,
    /// Whether one shader serves all dispatches.
    pub(crate) generic_shader: bool,
    places: Places,
    profile: Profile,
}

/// Plans a graph's step for a device.
pub fn plan(graph: &Graph, profile: &Profile, options: PlanOptions) -> Result<Plan, PlanError> {
    plan_with_tile(graph, profile, options, None)
}

/// The same, where one product may be given one of its [`ranked_tiles`].
pub(crate) fn plan_with_tile(
    graph: &Graph,
    profile: &Profile,
    options: PlanOptions,
    given: Option<(Product, Tile)>,
) -> Result<Plan, PlanError> {
    if options.precision == Precision::F16 && profile.matrix_units.is_none() {
        return Err(PlanError::NoMatrixUnits(profile.name.clone()));
    }
    let mut fusions = fuse(graph, |_| false);
    let chain = Chain::find(graph, &fusions, profile, options);
    let first_ops = |fusions: &[Fusion]| Vec::from_iter(fusions.iter().map(|it| graph.node(it.values[0]).op));
    let is_f16 = |product: &Product| chain.is_none() && in_f16(product, profile, options);
    let uses_f16 = first_ops(&fusions).iter().filter_map(|op| op.product()).any(|it| is_f16(&it));
    if uses_f16 {
        fusions = fuse(graph, is_f16);
    }
    let (chain, ops) = (chain.as_ref(), first_ops(&fusions));
    let generic_shader = !uses_f16 && uses_generic_shader(graph, &fusions, profile, options);
    // Unrolled loops would differ with the sizes.
    let profile = &Profile { prefetches: profile.prefetches && !generic_shader, ..profile.clone() };

    let chain_of = |index: usize| chain.filter(|chain| chain.members[index]);
    let tiler = Tiler { profile, options, chain, batch: graph.batch, generic_shader, uses_f16 };
    let products = ops.iter().enumerate().filter_map(|(index, op)| Some((op.product()?, chain_of(index).is_some())));
    let mut chosen = tiler.choose(&Vec::from_iter(products)).into_iter();
    let tiles = Vec::from_iter(ops.iter().map(|op| {
        let (product, chosen) = (op.product()?, chosen.next()?);
        Some(given.filter(|given| given.0 == product).map_or(chosen, |given| given.1))
    }));
    let splits = Vec::from_iter(ops.iter().zip(&tiles).map(|(op, tile)| match op {
        Op::Reduce(reduction) => reduction.splits(profile, generic_shader),
        _ => tile.map_or(1, |tile| tile.splits),
    }));

    let levels = schedule(graph, &fusions, chain, &splits);
    let places = Placer { graph, profile, fusions: &fusions, chain, levels: &levels, splits: &splits }.place_all()?;
    let mut tasks = vec![Vec::new(); levels.iter().map(|it| it.epilogue + 1).max().unwrap_or(1)];
    for (index, (fusion, level)) in fusions.iter().zip(&levels).enumerate() {
        let lowering = Lowering { graph, profile, places: &places, chain: chain_of(index), generic_shader };
        let (main, split_k_sum) = lowering.tasks(fusion, tiles[index], splits[index]);
        tasks[level.main].push(main);
        tasks[level.epilogue].extend(split_k_sum);
    }
    let dispatches = dispatches(tasks, &tiler);
    Ok(Plan { dispatches, graph: graph.clone(), generic_shader, places, profile: profile.clone() })
}

/// The chain, and then as few dispatches as can be for each level.
fn dispatches(mut levels: Vec<Vec<Task>>, tiler: &Tiler) -> Vec<Dispatch> {
    let Tiler { chain, profile, options, batch, .. } = *tiler;
    let chained = std::mem::take(&mut levels[0]);
    let chain = chain.map(|chain| Dispatch::chain(chained, batch.div_ceil(chain.rows), chain.vec4s(), profile));
    let together = if options.schedule == Schedule::Plain { 1 } else { MOST_TASKS };
    let independent = levels.iter().flat_map(|level| level.chunks(together));
    let independent = independent.map(|tasks| Dispatch::independent(tiler.fit_together(tasks.to_vec()), profile));
    let mut dispatches = Vec::from_iter(chain.into_iter().chain(independent));
    if tiler.generic_shader {
        Dispatch::equalise_workgroup_memory(&mut dispatches);
    }
    dispatches
}

/// Every tile that a product on its own may have, the likely best first.
#[cfg(feature = "models")]
pub(crate) fn ranked_tiles(product: Product, profile: &Profile, options: PlanOptions) -> Vec<Tile> {
    let uses_f16 = in_f16(&product, profile, options);
    let tiler = Tiler { profile, options, chain: None, batch: product.examples, generic_shader: false, uses_f16 };
    tiler.ranking((product, false), None).into_iter().map(|(_, tile)| tile).collect()
}

/// Any two of a small network, a slow compiler and many kernels make compiling the larger part of a run.
fn uses_generic_shader(graph: &Graph, fusions: &[Fusion], profile: &Profile, options: PlanOptions) -> bool {
    let dense = graph.nodes.iter().all(|node| node.op.product().is_none_or(|product| product.is_dense()));
    let reasons = [dense && has_few_weights(graph), profile.slow_compiler, fusions.len() > MANY_KERNELS];
    let usual = options.main_loop.is_none() && reasons.into_iter().filter(|&holds| holds).count() >= 2;
    let fits = |fusion: &Fusion| fusion.values.len() + fusion.reads.len() <= MOST_GENERIC_VALUES;
    options.generic_shader.unwrap_or(usual) && !fusions.is_empty() && fusions.iter().all(fits)
}

impl Plan {
    /// The step's dispatches, in order.
    pub fn dispatches(&self) -> &[Dispatch] {
        &self.dispatches
    }

    /// All tasks, in order.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.dispatches.iter().flat_map(|dispatch| &dispatch.tasks)
    }

    /// The WGSL of one of its dispatches.
    pub fn source(&self, dispatch: &Dispatch) -> String {
        let codegen = self.target();
        if self.generic_shader { codegen.interpreter(&self.dispatches).0 } else { codegen.specialised(dispatch) }
    }

    /// The device that it is for.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The bytes of device memory that it takes, apart from the data.
    pub fn bytes(&self) -> usize {
        self.arenas().iter().map(Arena::bytes).sum()
    }

    pub(crate) fn arenas(&self) -> &[Arena] {
        &self.places.arenas
    }

    pub(crate) fn target(&self) -> Codegen<'_> {
        let arenas = self.arenas().iter().map(|arena| arena.storage).collect();
        Codegen { profile: &self.profile, arenas, status: self.status() }
    }

    /// Parameters, states and outputs always have one.
    pub(crate) fn place(&self, value: Value) -> Tensor {
        self.places.tensors[&Content::Value(value)]
    }

    /// Holds the number of the first step whose totals were not finite, or 0.
    pub(crate) fn status(&self) -> Tensor {
        self.places.tensors[&Content::Status]
    }

    /// The tensors that live within a step. They may overlap.
    #[cfg(any(feature = "models", feature = "test-hooks"))]
    pub(crate) fn transient(&self) -> impl Iterator<Item = &Tensor> {
        let lasts = |content: &Content| match *content {
            Content::Value(value) => self.graph.node(value).op.is_persistent(),
            other => other == Content::Status,
        };
        self.places.tensors.iter().filter(move |(content, _)| !lasts(content)).map(|(_, tensor)| tensor)
    }
}
