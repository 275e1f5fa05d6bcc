//! Seeded inputs, and spot checks of results against the f64 reference.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::reference::layers::Term;
use crate::reference::{Approx, Sum};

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

/// The places to check. Both ends are among them, for the partial tiles, and so is any result that is not finite.
fn spots(results: &[f32]) -> impl Iterator<Item = usize> {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let not_finite = results.iter().position(|result| !result.is_finite());
    not_finite
        .into_iter()
        .chain([0, results.len() - 1])
        .chain((0..SPOTS).map(move |_| random.random_range(0..results.len())))
}

/// Compares some of `results` with what they should be.
pub(super) fn spot_check(results: &[f32], expected: impl Fn(usize) -> Approx) -> Option<Mismatch> {
    spots(results).find_map(|index| {
        let (got, expected) = (f64::from(results[index]), expected(index));
        (!expected.admits(got)).then_some(Mismatch { index, got, expected: expected.value })
    })
}

/// A layer's output, input and weights, or their gradients. Each of the three is a sum of products of the other two.
pub(super) struct Layer<'a> {
    pub tensors: [&'a [f32]; 3],
    pub examples: usize,
    pub f16_operands: bool,
}

impl Layer<'_> {
    /// Spot-checks the tensor at index `result`. `finish` makes what is expected of each sum and its place.
    pub fn check(
        &self,
        result: usize,
        terms: impl Iterator<Item = Term>,
        finish: impl Fn(Approx, usize) -> Approx,
    ) -> Option<Mismatch> {
        // The weights are the same for all examples.
        let strides = [self.tensors[0].len() / self.examples, self.tensors[1].len() / self.examples, 0];
        let mut sums = BTreeMap::from_iter(spots(self.tensors[result]).map(|spot| (spot, Sum::default())));
        let mut is_wanted = vec![false; if result == 2 { self.tensors[2].len() } else { strides[result] }];
        let places = is_wanted.len();
        sums.keys().for_each(|spot| is_wanted[spot % places] = true);
        for term in terms.filter(|term| is_wanted[term[result]]) {
            for example in 0..self.examples {
                let at = |tensor: usize| example * strides[tensor] + term[tensor];
                let Some(sum) = sums.get_mut(&at(result)) else { continue };
                let [a, b] = [1, 2].map(|ahead| (result + ahead) % 3).map(|it| Approx::from(self.tensors[it][at(it)]));
                if self.f16_operands {
                    sum.push_product(a.through_f16(), b.through_f16())
                } else {
                    sum.push_product(a, b)
                }
            }
        }
        spot_check(self.tensors[result], |spot| finish(sums[&spot].total(), spot))
    }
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
            spot_check(&results, |at| right[at].into()).map(|mismatch| mismatch.index)
        };
        assert_eq!(wrong_at(0, right[0]), None);
        assert_eq!(wrong_at(99_999, right[99_999] + 1e-3), Some(99_999));
        assert_eq!(wrong_at(777, f32::NAN), Some(777));
    }
}
