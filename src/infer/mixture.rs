//! Mixtures of Gaussians to draw codes from: the models' priors, and mixtures fitted to real examples' codes.

use linfa_linalg::cholesky::Cholesky;
use linfa_linalg::triangular::{SolveTriangular, UPLO};
use ndarray::{Array1, Array2, Axis};
use rand::distr::weighted::WeightedIndex;
use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::model::{Error, Result};

const MOST_COMPONENTS: usize = 10;
/// A component needs this many codes for each latent to estimate its covariance from.
const CODES_A_LATENT: usize = 10;
/// Added to each variance, so that codes which repeat, or lie in a plane, still have a density.
const REGULARISER: f64 = 1e-3;
/// Expectation-maximisation stops when the mean log-likelihood moves by less than this.
const TOLERANCE: f64 = 1e-2;
const MAX_ITERATIONS: usize = 200;
/// One k-means++ start can miss a cluster, so the best of several is kept.
const K_MEANS_STARTS: u64 = 8;
const K_MEANS_ITERATIONS: usize = 20;

pub(super) struct Mixture {
    chooser: WeightedIndex<f64>,
    means: Vec<Array1<f64>>,
    /// Each latent's deviation, and for a fitted mixture each component's Cholesky factor before that.
    deviations: Array1<f64>,
    factors: Vec<Array2<f64>>,
}

impl Mixture {
    /// Components that differ only in their means.
    pub fn diagonal(weights: Vec<f64>, means: Vec<Array1<f64>>, deviations: Array1<f64>) -> Result<Self> {
        let chooser = WeightedIndex::new(weights).map_err(|_| Error::Numerical("weighting the mixture"))?;
        Ok(Self { chooser, means, deviations, factors: vec![] })
    }

    /// Components with full covariances, fitted to the rows of `codes`.
    pub fn fit(codes: Array2<f64>) -> Result<Self> {
        let failed = || Error::Numerical("fitting a mixture to the codes");
        let centre = codes.mean_axis(Axis(0)).ok_or_else(failed)?;
        // Standardised, so that one regulariser suits every model's scale.
        let deviations = codes.std_axis(Axis(0), 0.0).mapv(|deviation| deviation.max(1e-6));
        let codes = Some((codes - &centre) / &deviations)
            .filter(|codes| codes.iter().all(|code| code.is_finite()))
            .ok_or_else(failed)?;
        let most = (codes.nrows() / (CODES_A_LATENT * codes.ncols())).clamp(1, MOST_COMPONENTS);
        let components = expectation_maximisation(&codes, most).ok_or_else(failed)?;
        let weights = components.iter().map(|it| it.weight).collect();
        let means = components.iter().map(|it| &it.mean * &deviations + &centre).collect();
        let factors = components.into_iter().map(|it| it.factor).collect();
        Ok(Self { factors, ..Self::diagonal(weights, means, deviations)? })
    }

    /// Appends one code, with the spread about its component's mean scaled by `temperature`.
    pub fn draw(&self, temperature: f64, random: &mut impl Rng, codes: &mut Vec<f32>) {
        let component = random.sample(&self.chooser);
        let mut noise = Array1::from_shape_simple_fn(self.deviations.len(), || random.sample::<f64, _>(StandardNormal));
        if let Some(factor) = self.factors.get(component) {
            noise = factor.dot(&noise);
        }
        let latents = self.means[component].iter().zip(&self.deviations).zip(noise);
        codes.extend(latents.map(|((mean, deviation), noise)| (mean + temperature * deviation * noise) as f32));
    }
}

struct Component {
    weight: f64,
    mean: Array1<f64>,
    /// The lower Cholesky factor of the covariance.
    factor: Array2<f64>,
}

impl Component {
    /// The M step: the moments of the codes, each weighted by this component's responsibility for it.
    fn estimate(codes: &Array2<f64>, responsibility: &Array1<f64>) -> Option<Self> {
        let total = responsibility.sum();
        let mean = responsibility.dot(codes) / total;
        let weighted = (codes - &mean) * responsibility.mapv(f64::sqrt).insert_axis(Axis(1));
        let covariance = weighted.t().dot(&weighted) / total + Array2::<f64>::eye(codes.ncols()) * REGULARISER;
        Some(Self { weight: total / codes.nrows() as f64, mean, factor: covariance.cholesky().ok()? })
    }

    /// log(weight * density) at each code, less a constant that all components share.
    fn log_joint(&self, codes: &Array2<f64>) -> Option<Array1<f64>> {
        let inverse = self.factor.solve_triangular(&Array2::<f64>::eye(codes.ncols()), UPLO::Lower).ok()?;
        let peak = self.weight.ln() - self.factor.diag().mapv(f64::ln).sum();
        Some((codes - &self.mean).dot(&inverse.t()).map_axis(Axis(1), |whitened| peak - 0.5 * whitened.dot(&whitened)))
    }
}

/// At most `count` components. Each is worked on by one thread, so the result does not depend on how many there are.
fn expectation_maximisation(codes: &Array2<f64>, count: usize) -> Option<Vec<Component>> {
    let starts: Vec<_> = (0..K_MEANS_STARTS).into_par_iter().map(|seed| k_means(codes, count, seed)).collect();
    let (clusters, _) = starts.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let mut responsibilities: Vec<Array1<f64>> =
        (0..count).map(|cluster| clusters.iter().map(|&it| f64::from(it == cluster)).collect()).collect();
    let (mut components, mut previous) = (Vec::new(), f64::NEG_INFINITY);
    for _ in 0..MAX_ITERATIONS {
        // Codes that repeat can leave a component empty.
        responsibilities.retain(|it| it.sum() > 1e-6);
        components = responsibilities.par_iter().map(|it| Component::estimate(codes, it)).collect::<Option<_>>()?;
        responsibilities = components.par_iter().map(|it| it.log_joint(codes)).collect::<Option<_>>()?;
        let mut likelihood = 0.0;
        for code in 0..codes.nrows() {
            let max = responsibilities.iter().map(|it| it[code]).fold(f64::MIN, f64::max);
            let logsumexp = max + responsibilities.iter().map(|it| (it[code] - max).exp()).sum::<f64>().ln();
            responsibilities.iter_mut().for_each(|it| it[code] = (it[code] - logsumexp).exp());
            likelihood += logsumexp / codes.nrows() as f64;
        }
        if (likelihood - previous).abs() < TOLERANCE {
            break;
        }
        previous = likelihood;
    }
    Some(components)
}

/// Each code's cluster, by Lloyd's algorithm from a k-means++ start, and the sum of squared distances to the centres.
fn k_means(codes: &Array2<f64>, count: usize, seed: u64) -> (Vec<usize>, f64) {
    let norms = codes.map_axis(Axis(1), |code| code.dot(&code));
    // Each code's nearest centre, and its squared distance.
    let assign = |centres: &Array2<f64>| -> (Vec<usize>, Vec<f64>) {
        let distances = codes.dot(&centres.t()) * -2.0 + centres.map_axis(Axis(1), |centre| centre.dot(&centre));
        let nearest = distances.outer_iter().zip(&norms).map(|(row, norm)| {
            let best = (1..row.len()).fold(0, |best, next| if row[next] < row[best] { next } else { best });
            (best, (row[best] + norm).max(0.0))
        });
        nearest.unzip()
    };
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut chosen = vec![random.random_range(0..codes.nrows())];
    let mut centres = codes.select(Axis(0), &chosen);
    let (mut clusters, mut distances) = assign(&centres);
    // There are no weights once every code is at a centre.
    while chosen.len() < count
        && let Ok(by_distance) = WeightedIndex::new(&distances)
    {
        chosen.push(random.sample(by_distance));
        centres = codes.select(Axis(0), &chosen);
        (clusters, distances) = assign(&centres);
    }
    for _ in 0..K_MEANS_ITERATIONS {
        let mut sizes = vec![0.0; centres.nrows()];
        clusters.iter().for_each(|&cluster| sizes[cluster] += 1.0);
        centres.fill(0.0);
        for (code, &cluster) in codes.outer_iter().zip(&clusters) {
            centres.row_mut(cluster).scaled_add(1.0 / sizes[cluster], &code);
        }
        let before = clusters;
        (clusters, distances) = assign(&centres);
        if clusters == before {
            break;
        }
    }
    (clusters, distances.iter().sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_separate_gaussians_are_recovered() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut codes = Array2::from_shape_simple_fn((4000, 2), || random.sample::<f64, _>(StandardNormal));
        let (mean, factor) = (ndarray::array![20.0, -10.0], ndarray::array![[2.0, 0.0], [1.0, 0.5]]);
        for mut code in codes.outer_iter_mut().take(1000) {
            let moved = factor.dot(&code) + &mean;
            code.assign(&moved);
        }
        let mut found = expectation_maximisation(&codes, 2).unwrap();
        found.sort_by(|a, b| a.weight.total_cmp(&b.weight));
        assert_eq!(found.len(), 2);
        let wanted = [(0.25, mean, factor), (0.75, Array1::zeros(2), Array2::eye(2))];
        for (found, (weight, mean, factor)) in found.iter().zip(wanted) {
            assert!((found.weight - weight).abs() < 1e-3);
            assert!((&found.mean - mean).iter().chain(&(&found.factor - factor)).all(|error| error.abs() < 0.2));
        }

        let repeated = Mixture::fit(Array2::from_shape_fn((400, 2), |(row, _)| (row % 2) as f64)).unwrap();
        assert_eq!(repeated.means.len(), 2);
    }
}
