//! Seeded inputs, and spot checks of results against plain f64.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// Errors allowed, as a share of the size of a result and its terms.
pub(super) const F32_TOLERANCE: f64 = 1e-4;
pub(super) const F16_TOLERANCE: f64 = 4e-3;
/// Devices promise their exponentials and logarithms only an absolute accuracy near zero.
const LEAST_SIZE: f64 = 0.05;
const SPOTS: usize = 256;

/// A result that is not what it should be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mismatch {
    pub index: usize,
    pub got: f64,
    pub expected: f64,
}

/// Uniform from -1 to 1.
pub(super) fn random_values(count: usize) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    (0..count).map(|_| random.random_range(-1.0..1.0)).collect()
}

/// Compares some of `results` with the sum of each one's `terms`. Both ends are among them, for the partial tiles.
pub(super) fn spot_check<Terms: IntoIterator<Item = f64>>(
    results: &[f32],
    tolerance: f64,
    terms: impl Fn(usize) -> Terms,
) -> Option<Mismatch> {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let spots = (0..SPOTS).map(|_| random.random_range(0..results.len()));
    let not_finite = results.iter().position(|result| !result.is_finite());
    not_finite.into_iter().chain([0, results.len() - 1]).chain(spots).find_map(|index| {
        let add = |(sum, squares), term: f64| (sum + term, squares + term * term);
        let (expected, squares): (f64, f64) = terms(index).into_iter().fold((0.0, 0.0), add);
        let got = f64::from(results[index]);
        let close = (got - expected).abs() <= tolerance * (LEAST_SIZE + expected.abs() + squares.sqrt());
        (!close).then_some(Mismatch { index, got, expected })
    })
}

/// Element (row, column) of a row-major matrix.
pub(super) fn matrix(values: &[f32], columns: usize) -> impl Fn(usize, usize) -> f64 + Copy {
    move |row, column| values[row * columns + column].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_results_are_found() {
        let right = random_values(100_000);
        let wrong_at = |index: usize, value: f32| {
            let mut results = right.clone();
            results[index] = value;
            spot_check(&results, F32_TOLERANCE, |at| [right[at].into()]).map(|mismatch| mismatch.index)
        };
        assert_eq!(wrong_at(0, right[0]), None);
        assert_eq!(wrong_at(99_999, right[99_999] + 1e-3), Some(99_999));
        assert_eq!(wrong_at(777, f32::NAN), Some(777));
    }
}
