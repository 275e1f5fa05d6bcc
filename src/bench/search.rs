//! Times every tile of a product, to show how near the planner comes to the best.

use std::collections::BTreeSet;

use serde::Serialize;

use super::isolated_product::IsolatedProduct;
use super::{KernelError, TileTiming, Workload};
use crate::gpu::{Gpu, Profile};
use crate::model::Result;
use crate::plan::Precision;

/// A product with less of a step's operations than this is not worth a search.
const LEAST_SHARE: f64 = 0.02;
/// So many of the fastest are timed again, beside the planner's choices.
const FINALISTS: usize = 3;
const FINAL_ROUNDS: usize = 3;

/// All of a product's tiles, timed.
#[derive(Clone, Debug, Serialize)]
pub struct TileSearch {
    /// The workload's name.
    pub workload: String,
    /// The product's task.
    pub task: String,
    /// Its M, N and K.
    pub product: [usize; 3],
    /// The planner's choice before tuning.
    pub untuned: TileTiming,
    /// Its choice under the device's present profile.
    pub planned: TileTiming,
    /// Every tile, the fastest first.
    pub tiles: Vec<TileTiming>,
}

/// Searches each of the workloads' larger products that has `filter` in its name, as the iterator gets to it.
pub fn search_tiles(
    gpu: &Gpu,
    workloads: &[Workload],
    precision: Precision,
    filter: &str,
) -> Result<impl Iterator<Item = Result<TileSearch>>, KernelError> {
    let (mut products, mut names) = (Vec::new(), BTreeSet::new());
    for workload in workloads {
        for isolated in IsolatedProduct::all_of(workload, precision, LEAST_SHARE)? {
            names.insert(isolated.name.clone());
            products.extend(isolated.name.contains(filter).then_some((workload, isolated)));
        }
    }
    if products.is_empty() {
        return Err(KernelError::NoMatch { filter: filter.into(), known: Vec::from_iter(names).join(", ") });
    }
    Ok(products.into_iter().map(|(workload, isolated)| search(gpu, workload, &isolated)))
}

fn search(gpu: &Gpu, workload: &Workload, isolated: &IsolatedProduct) -> Result<TileSearch> {
    let (untuned, planned) = (gpu.with_profile(gpu.untuned_profile().clone()), gpu.profile());
    let every_size = Profile { most_blocks: super::tune::most_blocks_to_try(untuned.profile()), ..planned.clone() };
    let (mut timed, mut fastest) = (Vec::new(), f64::INFINITY);
    for tile in isolated.tiles(&every_size) {
        let seconds = isolated.seconds(isolated.compile(gpu, tile)?, fastest)?;
        fastest = fastest.min(seconds);
        timed.push((tile, seconds));
    }
    timed.sort_by(|a, b| a.1.total_cmp(&b.1));

    // The best of hundreds was partly lucky, and the machine may have changed its pace since.
    let choices = [&untuned, gpu].map(|gpu| (gpu, isolated.tiles(gpu.profile())[0]));
    let finalists = timed.iter().take(FINALISTS).map(|&(tile, _)| (gpu, tile));
    let mut finals = Vec::from_iter(choices.into_iter().chain(finalists).map(|(gpu, tile)| (gpu, tile, f64::INFINITY)));
    for _ in 0..FINAL_ROUNDS {
        for (gpu, tile, seconds) in &mut finals {
            *seconds = seconds.min(isolated.seconds(isolated.compile(gpu, *tile)?, f64::INFINITY)?);
        }
    }
    let finals = Vec::from_iter(finals.into_iter().map(|(_, tile, seconds)| (tile, seconds)));
    timed.retain(|(tile, _)| finals[1..].iter().all(|(finalist, _)| finalist != tile));
    timed.extend(&finals[1..]);
    timed.sort_by(|a, b| a.1.total_cmp(&b.1));
    let timing = |&(tile, seconds): &_| isolated.timing(tile, seconds);
    Ok(TileSearch {
        workload: workload.name.clone(),
        task: isolated.name.clone(),
        product: isolated.product.sizes(),
        untuned: timing(&finals[0]),
        planned: timing(&finals[1]),
        tiles: timed.iter().map(timing).collect(),
    })
}
