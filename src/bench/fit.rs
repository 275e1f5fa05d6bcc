//! Fits the cost model to timed tiles, by non-negative least squares.

use crate::gpu::Costs;

/// How strongly each term's share of the time is pulled towards its share under the prior costs.
const RIDGE: f64 = 1e-3;
const SWEEPS: usize = 2000;

/// The work that a tile does, and its seconds.
pub(super) type Sample = (Costs, f64);

/// The costs that best explain the tiles of each of several products, in the prior's unit.
///
/// Only the order of a product's tiles matters. So each product has a constant of its own, for its launch and its
/// epilogue; errors are relative; and tiles count for less the slower they are than the best.
pub(super) fn fit(prior: &Costs, products: &[Vec<Sample>]) -> Costs {
    let terms = prior.terms().len();
    let (mut columns, mut residuals) = (vec![Vec::new(); terms + products.len()], Vec::new());
    let mut log_ratios = Vec::new();
    for (index, samples) in products.iter().enumerate() {
        let best = samples.iter().map(|&(_, seconds)| seconds).fold(f64::INFINITY, f64::min);
        for &(work, seconds) in samples {
            let (work, weight) = (Costs { compile: 0.0, ..work }, best / seconds);
            let constants = (0..products.len()).map(|other| f64::from(u8::from(other == index)));
            let row = work.terms().iter().copied().chain(constants);
            columns.iter_mut().zip(row).for_each(|(column, count)| column.push(weight * count / seconds));
            residuals.push(weight);
            log_ratios.push((seconds / prior.dot(&work)).ln());
        }
    }
    let seconds_a_cycle = (log_ratios.iter().sum::<f64>() / log_ratios.len() as f64).exp();
    let mut start: Vec<f64> = prior.terms().iter().map(|cost| cost * seconds_a_cycle).collect();
    start.resize(columns.len(), 0.0);

    // Coordinate descent. A term that no tile has keeps its prior.
    let mut solution = vec![0.0; columns.len()];
    for _ in 0..SWEEPS {
        for ((column, value), &start) in columns.iter().zip(&mut solution).zip(&start) {
            let dot = |other: &[f64]| column.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
            let norm = dot(column);
            let unpulled = if norm > 0.0 { *value + dot(&residuals) / norm } else { start };
            let next = ((unpulled + RIDGE * start) / (1.0 + RIDGE)).max(0.0);
            residuals.iter_mut().zip(column).for_each(|(residual, count)| *residual -= (next - *value) * count);
            *value = next;
        }
    }
    let mut costs = Costs::default();
    costs.terms_mut().iter_mut().zip(solution).for_each(|(cost, seconds)| *cost = seconds / seconds_a_cycle);
    costs
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_finds_a_devices_ratios_and_keeps_the_prior_of_what_was_not_timed() {
        let prior = Costs { multiply: 100.0, epilogue: 100.0, merge: 100.0, split: 7.0, ..Costs::default() };
        let device = Costs { multiply: 1e-6, epilogue: 3e-6, iteration: 2e-6, ..Costs::default() };
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let products = [1e-6, 2e-5, 0.0].map(|launch| {
            Vec::from_iter((0..30).map(|_| {
                let [multiply, epilogue, iteration, merge] = [(); 4].map(|()| random.random_range(1.0..20.0));
                let work = Costs { multiply, epilogue, iteration, merge, ..Costs::default() };
                (work, launch + device.dot(&work))
            }))
        });
        let fitted = fit(&prior, &products);
        let ratios = [fitted.epilogue, fitted.iteration, fitted.merge].map(|cost| cost / fitted.multiply);
        assert!(ratios.iter().zip([3.0, 2.0, 0.0]).all(|(got, right)| (got - right).abs() < 0.05), "{ratios:?}");
        assert!((fitted.split - 7.0).abs() < 1e-9, "{fitted:?}");
    }
}
