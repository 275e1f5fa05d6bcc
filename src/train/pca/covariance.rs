//! The principal components of examples. Products with the data run on the device, and only small eigenproblems on the host.

use ndarray::{Array1, Array2, Axis, s};

use super::krylov::{block_width, top_eigenvectors};
use crate::exec::{Feed, Program, Step};
use crate::gpu::Gpu;
use crate::graph::{Array, Graph, Weights};
use crate::model::{Model, PCA_COMPONENTS, Result, holds_bytes};
use crate::plan::{PlanOptions, plan};
use crate::train::split::Subset;

/// Up to this many features, one pass for the whole covariance beats several passes with a thin block.
const WHOLE_COVARIANCE: usize = 1024;
/// Iteration stops at a share of the largest eigenvalue, so it loses those that are this many times smaller.
const MOST_EIGENVALUE_RATIO: f64 = 1e4;
/// Steps whose products the device adds up in f32 before the host takes them over in f64.
const STEPS_A_SUM: usize = 64;
const BLOCK: &str = "block";

/// Passes over the centred examples X, each of which gives Xᵀ X, or Xᵀ X times a block of vectors.
pub(super) struct CovarianceProducts<'a> {
    program: Program,
    feed: Feed<'a>,
    features: usize,
    /// The vectors in a block; none if a pass gives the whole covariance.
    block: Option<usize>,
    /// What is left of the mean: it differs from the offset by rounding, and by the held-out examples.
    mean: Array1<f64>,
    variances: Array1<f64>,
}

impl<'a> CovarianceProducts<'a> {
    /// For up to `latent` components of any of the subset's examples.
    pub fn new(gpu: &Gpu, model: &Model, subset: &'a Subset, latent: usize) -> Result<Self> {
        let features = model.form().features();
        let block = (features > WHOLE_COVARIANCE).then(|| block_width(features, latent));
        let batch = ((1 << 21) / features).clamp(1, 4096).min(subset.examples.len());
        let mut graph = Graph::new(batch)?;
        let x = graph.examples(model.source(holds_bytes(subset.data)))?.input;
        let projected = block.map_or(Ok(x), |width| graph.project(BLOCK, x, width, 1.0))?;
        let (product, squares) = (graph.cross_product(x, projected)?, graph.square(x));
        [("product", product), ("sums", x), ("squares", squares)]
            .into_iter()
            .for_each(|(name, it)| graph.report(name, it));
        let mut program = Program::new(gpu, plan(&graph, gpu.profile(), PlanOptions::default())?)?;
        let feed = model.feed(&mut program, subset.data, None, block.is_none().then_some(subset.examples.len()))?;
        let (mean, variances) = (Array1::zeros(features), Array1::zeros(features));
        Ok(Self { program, feed, features, block, mean, variances })
    }

    /// The top eigenvectors of these examples' covariance, as rows.
    pub fn components(&mut self, examples: &[u32], wanted: usize, seed: u64) -> Result<Array2<f64>> {
        match self.block {
            Some(width) => top_eigenvectors(self.features, wanted, width, seed, |block| {
                self.covariance_times(examples, Some(block))
            }),
            None => eigenvectors_of(&self.covariance_times(examples, None)?, wanted, seed),
        }
    }

    /// The model with these components, in scikit-learn's signs, about the mean of the last pass.
    pub fn model_with(&self, untrained: &Model, vectors: &Array2<f64>) -> Model {
        let components = vectors.rows().into_iter().flat_map(|vector| {
            let largest = vector.iter().fold(0.0, |largest: f64, &x| if x.abs() > largest.abs() { x } else { largest });
            vector.into_iter().map(move |x| (x * largest.signum()) as f32)
        });
        let (mut model, shape) = (untrained.clone(), vectors.shape().to_vec());
        model.card.architecture.latent = vectors.nrows();
        model.weights.insert(PCA_COMPONENTS.into(), Array { shape, values: components.collect() });
        for ((offset, scale), mean) in model.scaler.offset.iter_mut().zip(&model.scaler.scale).zip(&self.mean) {
            *offset += scale * mean;
        }
        model
    }

    /// The variance of a typical feature in the last pass, among those that vary.
    pub fn median_variance(&self) -> f64 {
        let mut varying: Vec<f64> = self.variances.iter().copied().filter(|&variance| variance > 0.0).collect();
        varying.sort_by(f64::total_cmp);
        *varying.get(varying.len().saturating_sub(1) / 2).unwrap_or(&1.0)
    }

    /// Each row of the block times the covariance; without a block, the covariance itself.
    fn covariance_times(&mut self, examples: &[u32], block: Option<&Array2<f64>>) -> Result<Array2<f64>> {
        let (features, batch, count) = (self.features, self.program.plan().graph.batch, examples.len() as f64);
        let width = block.map_or(features, |block| block.nrows());
        if let Some(block) = block {
            let values = block.t().iter().map(|&x| x as f32).collect();
            self.program.load(&Weights::from([(BLOCK.into(), Array { shape: vec![features, width], values })]))?;
        }
        let mut sums = [features * width, features, features].map(|length| vec![0.0; length]);
        for examples in examples.chunks(STEPS_A_SUM * batch) {
            self.program.run(&mut self.feed, examples.chunks(batch).map(|batch| Step::new(batch, 1)))?;
            let totals = self.program.take_totals()?;
            for (sum, name) in sums.iter_mut().zip(["product", "sums", "squares"]) {
                // The others have a row for each place in the batch; the product ends in rows of padding.
                for cells in totals.cells[name].chunks_exact(sum.len()).take(if name == "product" { 1 } else { batch })
                {
                    sum.iter_mut().zip(cells).for_each(|(sum, &cell)| *sum += f64::from(cell));
                }
            }
        }
        let [product, sums, squares] = sums.map(Array1::from);
        self.mean = sums / count;
        self.variances = (squares - count * &self.mean * &self.mean) / (count - 1.0);
        let projected_mean = block.map_or(self.mean.clone(), |block| block.dot(&self.mean));
        let product = product.into_shape_with_order((features, width)).expect("it was made this long").reversed_axes();
        Ok((product - count * projected_mean.insert_axis(Axis(1)) * &self.mean) / (count - 1.0))
    }
}

/// The solver keeps the precision of small variances only if the large ones come first.
fn eigenvectors_of(covariance: &Array2<f64>, wanted: usize, seed: u64) -> Result<Array2<f64>> {
    let (features, variances) = (covariance.nrows(), covariance.diag());
    let mut order = Vec::from_iter(0..features);
    order.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
    let sorted = covariance.select(Axis(0), &order).select(Axis(1), &order);
    let solved =
        if variances[order[0]] > MOST_EIGENVALUE_RATIO * variances[order[wanted - 1]] { features } else { wanted };
    let vectors =
        top_eigenvectors(features, solved, block_width(features, solved), seed, |block| Ok(block.dot(&sorted)))?;
    let mut places = Vec::from_iter(0..features);
    places.sort_by_key(|&place| order[place]);
    Ok(vectors.slice(s![..wanted, ..]).select(Axis(1), &places))
}
