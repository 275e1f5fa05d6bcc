//! Chooses each product's tile.

use super::chain::Chain;
use super::{MainLoop, PlanOptions, Precision};
use crate::gpu::Profile;
use crate::kernels::{MOST_RESIDENT, Product, Task, Tile, index_or_push};

/// Where products share their code, a further tile is worth compiling if it saves this share of their time.
const WORTH_COMPILING: f64 = 0.1;

/// A product, and whether it is in the chain.
pub(super) type Tiled = (Product, bool);
/// Tiles and their estimated times, the best first.
type Ranking = Vec<(f64, Tile)>;

pub(super) struct Tiler<'a> {
    pub profile: &'a Profile,
    pub options: PlanOptions,
    pub chain: Option<&'a Chain>,
    pub batch: usize,
    /// Whether all tasks share one shader.
    pub generic_shader: bool,
    /// Whether any product runs on matrix units.
    pub uses_f16: bool,
}

/// Whether a product outside a chain runs on matrix units, from f16 copies.
pub(super) fn in_f16(product: &Product, profile: &Profile, options: PlanOptions) -> bool {
    let fills_matrices = options.precision == Precision::F16 && product.sizes().iter().all(|&size| size >= 32);
    profile.matrix_units.is_some() && options.main_loop.map_or(fills_matrices, |it| it == MainLoop::Cooperative)
}

impl Tiler<'_> {
    /// A tile for each of these products.
    pub fn choose(&self, products: &[Tiled]) -> Vec<Tile> {
        let mut distinct = Vec::new();
        let indices: Vec<usize> = products.iter().map(|&it| index_or_push(&mut distinct, it)).collect();
        let mut rankings: Vec<Ranking> = distinct.iter().map(|&it| self.ranking(it, None)).collect();
        if self.generic_shader {
            let code = |&(product, chained): &Tiled| (product.direction, product.kind, chained);
            for (first, product) in distinct.iter().enumerate() {
                if distinct[..first].iter().all(|earlier| code(earlier) != code(product)) {
                    let alike: Vec<usize> =
                        indices.iter().copied().filter(|&it| code(&distinct[it]) == code(product)).collect();
                    keep_few_configs(&mut rankings, &alike);
                }
            }
        }
        indices.into_iter().map(|index| rankings[index][self.options.rank() % rankings[index].len()].1).collect()
    }

    /// A dispatch takes the registers and the memory of its most demanding task. This gives its products the tiles that are
    /// best at one occupancy.
    pub fn fit_together(&self, tasks: Vec<Task>) -> Vec<Task> {
        let products: Vec<(Product, Tile)> = tasks.iter().filter_map(Task::tiled_product).collect();
        let as_chosen = self.generic_shader || self.options.rank() > 0;
        if products.len() < 2 || self.profile.occupancy.is_none() || as_chosen {
            return tasks;
        }
        let best_at = |resident: usize| -> Option<Ranking> {
            let best = |&(product, chosen): &(Product, Tile)| {
                let as_good = |tile: &Tile| {
                    tile.is_wasteful(&product, self.profile) <= chosen.is_wasteful(&product, self.profile)
                };
                let mut ranking = self.ranking((product, false), Some(resident)).into_iter();
                ranking.find(|(_, tile)| tile.splits == chosen.splits && as_good(tile))
            };
            products.iter().map(best).collect()
        };
        let total = |choice: &Ranking| choice.iter().map(|(time, _)| time).sum::<f64>();
        let best = (1..=MOST_RESIDENT).filter_map(best_at).min_by(|a, b| total(a).total_cmp(&total(b)));
        let mut tiles = best.into_iter().flatten();
        let retile = |task: Task| match task.tiled_product().and_then(|_| tiles.next()) {
            Some((_, tile)) => task.with_tile(tile),
            None => task,
        };
        tasks.into_iter().map(retile).collect()
    }

    /// With `resident`, only the tiles of which a unit holds so many, and their times if it holds no more.
    pub fn ranking(&self, (product, chained): Tiled, resident: Option<usize>) -> Ranking {
        let (chain, f16) =
            (self.chain.filter(|_| chained), self.uses_f16 && in_f16(&product, self.profile, self.options));
        let profile = self.profile_for(chain, f16);
        let usual: &[MainLoop] = match () {
            _ if f16 => &[MainLoop::Cooperative],
            _ if chained || self.generic_shader || !profile.cheap_barriers => &[MainLoop::Registers],
            _ => &[MainLoop::Registers, MainLoop::Staged],
        };
        let candidates = |main_loops: &[MainLoop]| -> Vec<Tile> {
            main_loops.iter().flat_map(|&it| Tile::candidates(&product, &profile, it, self.generic_shader)).collect()
        };
        let forced = self.options.main_loop.filter(|&it| !chained && (it == MainLoop::Cooperative) == f16);
        let mut tiles =
            Some(candidates(forced.as_slice())).filter(|it| !it.is_empty()).unwrap_or_else(|| candidates(usual));
        if let Some(chain) = chain {
            let owns_rows = |tile: &Tile| profile.cheap_barriers || tile.workers[0] == profile.threads;
            tiles.retain(|tile| tile.sizes()[0] == chain.rows && tile.splits == 1 && owns_rows(tile));
        }
        tiles.retain(|tile| resident.is_none_or(|least| tile.resident(&product, &profile) >= least));
        let time = |tile: &Tile| {
            // A chain's workgroup takes its tiles in turn.
            let own = if chained { 1 } else { tile.resident(&product, &profile) };
            profile.costs.dot(&tile.work(&product, &profile, resident.unwrap_or(own)))
        };
        let mut ranking: Ranking = tiles.into_iter().map(|tile| (time(&tile), tile)).collect();
        ranking.sort_by_cached_key(|(time, tile)| {
            (!chained && tile.is_wasteful(&product, &profile), time.to_bits(), tile.padded_flops(&product) as u64)
        });
        ranking
    }

    /// The part of the device that a product has.
    fn profile_for(&self, chain: Option<&Chain>, f16: bool) -> Profile {
        let mut profile = self.profile.clone();
        if self.uses_f16 {
            // The f16 and f32 loops may share a dispatch, and cannot share an array.
            profile.workgroup_bytes = profile.workgroup_bytes / 4 * if f16 { 3 } else { 1 };
        } else if let Some(occupancy) = profile.occupancy {
            profile.workgroup_bytes = profile.workgroup_bytes.min(occupancy.bytes_a_workgroup);
        }
        if let Some(activations) = self.chain.filter(|_| chain.is_some() || self.generic_shader).map(Chain::vec4s) {
            profile.workgroup_bytes = profile.workgroup_bytes.saturating_sub(16 * activations);
        }
        profile.units = chain.map_or(profile.units, |chain| self.batch.div_ceil(chain.rows).min(profile.units));
        profile
    }
}

/// Cuts these rankings down to a few tile configurations, split-K apart, that serve them all well.
fn keep_few_configs(rankings: &mut [Ranking], alike: &[usize]) {
    let config = |tile: &Tile| Tile { splits: 1, ..*tile };
    let total = |configs: &[Tile]| -> f64 {
        let best = |ranking: &Ranking| ranking.iter().find(|(_, tile)| configs.contains(&config(tile))).map(|it| it.0);
        alike.iter().map(|&index| best(&rankings[index]).unwrap_or(f64::INFINITY)).sum()
    };
    let (mut configs, mut time) = (Vec::new(), f64::INFINITY);
    loop {
        let extended = rankings[alike[0]].iter().map(|(_, tile)| [&configs[..], &[config(tile)]].concat());
        match extended.map(|configs| (total(&configs), configs)).min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some(better) if better.0 < (1.0 - WORTH_COMPILING) * time => (time, configs) = better,
            _ => break,
        }
    }
    if !configs.is_empty() {
        alike.iter().for_each(|&index| rankings[index].retain(|(_, tile)| configs.contains(&config(tile))));
    }
}
