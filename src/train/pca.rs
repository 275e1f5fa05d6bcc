//! Fits probabilistic PCA. Products with the data run on the device, and only small eigenproblems on the host.

use std::time::Instant;

use ndarray::{Array1, Array2, Axis, s};

use super::krylov::{block_width, top_eigenpairs};
use super::split::{Split, Subset};
use super::{Callback, Outcome, Progress, Training};
use crate::exec::{Feed, Program, Step};
use crate::graph::{Array, Layout, Weights};
use crate::model::{
    Epoch, Model, Network, PCA_COMPONENTS, PCA_NOISE, PCA_VARIANCES, Projection, Result, holds_bytes, require,
    require_examples,
};
use crate::plan::{PlanOptions, plan};

/// Up to this many features, one pass for the whole covariance beats several passes with a thin block.
const WHOLE_COVARIANCE: usize = 1024;
/// Iteration stops at a share of the largest eigenvalue, so it loses those that are this many times smaller.
const ITERATION_SPAN: f64 = 1e4;
/// The floor of the noise variance, as a share of a typical feature's variance.
const NOISE_FLOOR: f64 = 1e-6;
/// Steps whose products the device adds up in f32 before the host takes them over in f64.
const STEPS_A_SUM: usize = 64;
const BLOCK: &str = "block";

/// Passes over the centred examples X, each of which gives Xᵀ X, or Xᵀ X times a block of vectors.
struct Passes<'a> {
    program: Program,
    feed: Feed<'a>,
    examples: &'a [u32],
    features: usize,
    /// What is left of the mean: it differs from the offset by rounding, and by the held-out examples.
    mean: Array1<f64>,
    variances: Array1<f64>,
}

pub(super) fn fit(training: &Training, mut model: Model, split: &Split, progress: Callback) -> Result<Outcome> {
    let (start, count, latent) = (Instant::now(), split.training.examples.len(), model.architecture().latent);
    require_examples("pca", 2, count)?;
    let latent = if training.options.latent.is_none() { latent.min(count) } else { latent };
    require(latent <= count, "latent", format!("must be at most the {count} training examples, for pca"))?;
    model.card.architecture.latent = latent;

    let (features, seed) = (model.form().features(), model.recipe().seed);
    let block = (features > WHOLE_COVARIANCE).then(|| block_width(features, latent));
    let mut passes = Passes::new(training, &model, &split.training, block)?;
    // It takes seconds, and has no state to resume from, so it is not interrupted.
    _ = progress(Progress::Started(&model));
    let vectors = match block {
        Some(_) => top_eigenpairs(features, latent, seed, |block| passes.covariance_times(Some(block)))?.1,
        None => top_eigenvectors(&passes.covariance_times(None)?, latent, seed)?,
    };
    store_components(&mut model, &passes, &vectors);

    // The variances are measured, since the total less the eigenvalues cancels where one column dwarfs the rest.
    let mut inference = model.on(training.gpu);
    let mean = inference.mean_projection(split.training.data, &split.training.examples)?;
    let programs = inference.into_programs();
    store_variances(&mut model, &passes, &mean);

    let mut inference = model.on_with(training.gpu, programs);
    let threshold = split.threshold(&mut inference)?;
    let validation = split.validation.as_ref().map(|it| inference.mean_score(it.data, &it.examples)).transpose()?;
    let density = model.principal_components();
    let (loss, kl) = (density.nll(&mean) + split.training.log_scale, density.kl(mean.squared_codes.into_iter()).sum());
    let figures = Epoch { epoch: 1, loss, reconstruction: loss - kl, kl, validation_loss: validation };
    (model.card.threshold, model.card.history) = (Some(threshold), vec![figures]);
    training.path.iter().try_for_each(|path| model.save(path))?;
    _ = progress(Progress::Epoch { figures, seconds: start.elapsed().as_secs_f64() });
    Ok(Outcome { model, interrupted: false })
}

/// The solver keeps the precision of small variances only if the large ones come first.
fn top_eigenvectors(covariance: &Array2<f64>, wanted: usize, seed: u64) -> Result<Array2<f64>> {
    let (features, variances) = (covariance.nrows(), covariance.diag());
    let mut order = Vec::from_iter(0..features);
    order.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
    let sorted = covariance.select(Axis(0), &order).select(Axis(1), &order);
    let solved = if variances[order[0]] > ITERATION_SPAN * variances[order[wanted - 1]] { features } else { wanted };
    let (_, vectors) = top_eigenpairs(features, solved, seed, |block| Ok(block.dot(&sorted)))?;
    let mut places = Vec::from_iter(0..features);
    places.sort_by_key(|&place| order[place]);
    Ok(vectors.slice(s![..wanted, ..]).select(Axis(1), &places))
}

/// Gives the model these eigenvectors, with scikit-learn's signs, and the mean that they are about.
fn store_components(model: &mut Model, passes: &Passes, vectors: &Array2<f64>) {
    let components = vectors.rows().into_iter().flat_map(|vector| {
        let largest = vector.iter().fold(0.0, |largest: f64, &x| if x.abs() > largest.abs() { x } else { largest });
        vector.into_iter().map(move |x| (x * largest.signum()) as f32)
    });
    model
        .weights
        .insert(PCA_COMPONENTS.into(), Array { shape: vectors.shape().to_vec(), values: components.collect() });
    for ((offset, scale), mean) in model.units.offset.iter_mut().zip(&model.units.scale).zip(&passes.mean) {
        *offset += scale * mean;
    }
}

/// Gives the model scikit-learn's variances and noise, from the mean projection of the training examples.
fn store_variances(model: &mut Model, passes: &Passes, mean: &Projection) {
    let mut varying: Vec<f64> = passes.variances.iter().copied().filter(|&variance| variance > 0.0).collect();
    varying.sort_by(f64::total_cmp);
    let floor = (NOISE_FLOOR * varying.get(varying.len().saturating_sub(1) / 2).unwrap_or(&1.0)).max(1e-30);
    let count = passes.examples.len();
    let (unbiased, others) = (count as f64 / (count - 1) as f64, passes.features.min(count) - mean.squared_codes.len());
    let noise = if others == 0 { floor } else { (unbiased * mean.squared_error / others as f64).max(floor) };
    let variances = mean.squared_codes.iter().map(|square| (unbiased * square).max(noise) as f32);
    model.weights.insert(PCA_VARIANCES.into(), Array::vector(variances.collect()));
    model.weights.insert(PCA_NOISE.into(), Array::vector(vec![noise as f32]));
}

impl<'a> Passes<'a> {
    fn new(training: &Training, model: &Model, subset: &'a Subset, block: Option<usize>) -> Result<Self> {
        let features = model.form().features();
        let batch = ((1 << 21) / features).clamp(1, 4096).min(subset.examples.len());
        let mut network = Network::new(model, batch)?;
        let x = network.examples(holds_bytes(subset.data), false)?.input;
        let mut graph = network.graph;
        let projected = block.map_or(Ok(x), |width| graph.project(BLOCK, x, Layout::Plain(width), 1.0))?;
        let (product, squares) = (graph.cross_product(x, projected)?, graph.square(x));
        [("product", product), ("sums", x), ("squares", squares)]
            .into_iter()
            .for_each(|(name, it)| graph.report(name, it));
        let mut program = Program::new(training.gpu, plan(&graph, training.gpu.profile(), PlanOptions::default())?)?;
        let feed = model.feed(&mut program, subset.data, None, block.is_none().then_some(subset.examples.len()))?;
        let (mean, variances) = (Array1::zeros(features), Array1::zeros(features));
        Ok(Self { program, feed, examples: &subset.examples, features, mean, variances })
    }

    /// Each row of the block times the covariance; without a block, the covariance itself.
    fn covariance_times(&mut self, block: Option<&Array2<f64>>) -> Result<Array2<f64>> {
        let (features, batch, count) = (self.features, self.program.plan().graph.batch, self.examples.len() as f64);
        let width = block.map_or(features, |block| block.nrows());
        if let Some(block) = block {
            let values = block.t().iter().map(|&x| x as f32).collect();
            self.program.load(&Weights::from([(BLOCK.into(), Array { shape: vec![features, width], values })]))?;
        }
        let mut sums = [features * width, features, features].map(|length| vec![0.0; length]);
        for examples in self.examples.chunks(STEPS_A_SUM * batch) {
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
