//! The tiles that tuning has timed so far.

use rayon::prelude::*;

use super::fit::Sample;
use super::isolated_product::IsolatedProduct;
use crate::gpu::{Gpu, Profile};
use crate::model::Result;
use crate::plan::Tile;

/// Programs that are compiled side by side.
const COMPILED_AT_ONCE: usize = 4;
/// Larger tiles must save this share of the time to be worth their registers and their compiling.
const LEAST_SAVING: f64 = 0.01;

/// A tile and its seconds.
pub(super) type Timed = (Tile, f64);

/// A geometric mean over the products.
pub(super) fn speedup(before: &[Timed], after: &[Timed]) -> f64 {
    (before.iter().zip(after).map(|(before, after)| (before.1 / after.1).ln()).sum::<f64>() / before.len() as f64).exp()
}

/// The tiles of each product that have been timed.
pub(super) struct Timings<'a> {
    pub gpu: Gpu,
    products: &'a [IsolatedProduct],
    pub timed: Vec<Vec<Timed>>,
}

impl<'a> Timings<'a> {
    pub fn new(gpu: Gpu, products: &'a [IsolatedProduct]) -> Self {
        Self { gpu, products, timed: vec![Vec::new(); products.len()] }
    }

    /// The planner's choice for each product, timed unless it has been.
    pub fn choices(&mut self, profile: &Profile) -> Result<Vec<Timed>> {
        let chosen = Vec::from_iter(self.products.iter().map(|isolated| isolated.tiles(profile)[0]));
        let find = |timed: &[Timed], tile: Tile| timed.iter().copied().find(|known| known.0 == tile);
        let new = self.timed.iter().zip(&chosen).map(|(timed, &tile)| find(timed, tile).is_none().then_some(tile));
        self.time(&Vec::from_iter(new))?;
        Ok(self.timed.iter().zip(chosen).filter_map(|(timed, tile)| find(timed, tile)).collect())
    }

    /// For each product, one of the tiles that are left. `rank` picks among so many.
    pub fn untimed_tiles(&self, profile: &Profile, mut rank: impl FnMut(usize) -> usize) -> Vec<Option<Tile>> {
        let pick = |(isolated, timed): (&IsolatedProduct, &Vec<Timed>)| {
            let mut tiles = isolated.tiles(profile);
            tiles.retain(|&tile| {
                timed.iter().all(|known| known.0 != tile) && !tile.is_wasteful(&isolated.product, profile)
            });
            tiles.get(rank(tiles.len())).copied()
        };
        self.products.iter().zip(&self.timed).map(pick).collect()
    }

    /// Times at most one tile of each product.
    pub fn time(&mut self, tiles: &[Option<Tile>]) -> Result<()> {
        let wanted = Vec::from_iter(tiles.iter().enumerate().filter_map(|(index, &tile)| Some((index, tile?))));
        for chunk in wanted.chunks(COMPILED_AT_ONCE) {
            let programs = chunk.par_iter().map(|&(index, tile)| self.products[index].compile(&self.gpu, tile));
            for (&(index, tile), program) in chunk.iter().zip(programs.collect::<Result<Vec<_>>>()?) {
                let seconds = self.products[index].seconds(program, fastest(&self.timed[index], usize::MAX))?;
                self.timed[index].push((tile, seconds));
            }
        }
        Ok(())
    }

    pub fn samples(&self, profile: &Profile) -> Vec<Vec<Sample>> {
        let of_product = |(IsolatedProduct { product, .. }, timed): (&IsolatedProduct, &Vec<Timed>)| {
            let work = |tile: &Tile| tile.work(product, profile, tile.resident(product, profile));
            timed.iter().map(|(tile, seconds)| (work(tile), *seconds)).collect()
        };
        self.products.iter().zip(&self.timed).map(of_product).collect()
    }

    /// The fewest blocks a thread with which the products are, on average, as fast as with any.
    pub fn largest_tile_that_pays(&self) -> usize {
        let loss = |blocks: usize| {
            let ratios = self.timed.iter().map(|timed| fastest(timed, blocks) / fastest(timed, usize::MAX));
            ratios.sum::<f64>() / self.timed.len() as f64 - 1.0
        };
        (0..usize::BITS).map(|power| 1 << power).find(|&blocks| loss(blocks) < LEAST_SAVING).unwrap_or(1)
    }
}

/// The best time with at most so many blocks a thread. Matrix units have a limit of their own.
fn fastest(timed: &[Timed], most_blocks: usize) -> f64 {
    let allowed = timed.iter().filter(|(tile, _)| tile.side > 4 || tile.blocks[0] * tile.blocks[1] <= most_blocks);
    allowed.map(|&(_, seconds)| seconds).fold(f64::INFINITY, f64::min)
}
