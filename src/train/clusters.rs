//! Fits the clusters of a table's training rows.

use linfa_linalg::cholesky::Cholesky;
use linfa_linalg::triangular::{SolveTriangular, UPLO};
use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::data::{ColumnKind, Dataset};
use crate::graph::{Array, Weights};
use crate::model::clusters::{Clusters, MEDIANS, MOST_CLUSTERS, SHARES, SOFTENING, SPREADS, WHITENING};
use crate::model::{Likelihood, Model};

/// Bounds on the numbers in all covariances, and in all the rows that they are fitted to.
const MOST_COVARIANCE_VALUES: usize = 1 << 17;
const MOST_FITTED_VALUES: usize = 1 << 20;
const MOST_ROWS: usize = 5000;
/// On average; and the fewest in any, so that no centre is one row.
const ROWS_A_CLUSTER: usize = 5;
const FEWEST_ROWS: f32 = 3.0;
/// Clusters fit their own rows too well, so it takes so many others to tell what is ordinary.
const FEWEST_HELD_OUT: usize = 10;
const ROUNDS: usize = 11;
/// Added to each covariance's diagonal: this share of the mean variance within clusters, and a little for when that is 0.
const RIDGE: [f64; 2] = [0.3, 1e-3];
const LEAST_SOFTENING: f32 = 0.01;

/// For these rows of a table. Only a mixed likelihood gets any.
pub(super) fn fit(model: &Model, data: &Dataset, rows: &[u32], held_out: usize) -> Clusters {
    let count = rows.len().min(MOST_ROWS).min((MOST_FITTED_VALUES / data.form().features()).max(32));
    let rows = Vec::from_iter((0..count).map(|at| rows[at * rows.len() / count] as usize));
    let cell = |row: usize, column: usize| model.scaler.standardise(column, data.cell(row, column));
    let counts = |&column: &usize| {
        model.schema().is_scored(column) && model.schema().domain(column).kind() == ColumnKind::Number
    };
    let scaled = (0..data.form().features()).filter(counts).filter_map(|column| {
        Some((
            column,
            median_and_spread(rows.iter().map(|&row| cell(row, column)).filter(|it| !it.is_nan()).collect())?,
        ))
    });
    let (columns, (medians, spreads)): (Vec<usize>, (Vec<f32>, Vec<f32>)) = scaled.unzip();
    let points = Array2::from_shape_fn((count, columns.len()), |(row, at)| {
        Some((cell(rows[row], columns[at]) as f32 - medians[at]) / spreads[at])
            .filter(|it| it.is_finite())
            .unwrap_or(0.0)
    });

    let is_wanted = model.architecture().likelihood == Likelihood::Mixed && held_out >= FEWEST_HELD_OUT;
    let affordable = MOST_COVARIANCE_VALUES.checked_div(columns.len().pow(2)).filter(|_| is_wanted);
    let most = affordable.unwrap_or(0).min(MOST_CLUSTERS).min(count / ROWS_A_CLUSTER);
    let (count, mut tensors) = (most > 0).then(|| mixture(&points, most)).flatten().unwrap_or_else(|| {
        let softening = 0.3 * points.iter().map(|it| it * it).sum::<f32>() / count as f32 + LEAST_SOFTENING;
        (0, [(SHARES, 1.0), (SOFTENING, softening)].map(|(name, it)| (name.into(), Array::vector(vec![it]))).into())
    });
    tensors.extend([(MEDIANS.into(), Array::vector(medians)), (SPREADS.into(), Array::vector(spreads))]);
    if columns.is_empty() { Clusters::default() } else { Clusters { columns, count, tensors } }
}

/// The spread lies between the mean distance from the median, which outliers stretch less, and the deviation, which is
/// not tiny for a column of mostly one value. None if it is zero.
fn median_and_spread(mut cells: Vec<f64>) -> Option<(f32, f32)> {
    cells.sort_unstable_by(f64::total_cmp);
    let median = *cells.get(cells.len() / 2)?;
    let cells = Array1::from(cells);
    let spread = (cells.mapv(|it| (it - median).abs()).mean()? * cells.std(0.0)).sqrt() as f32;
    (spread > 1e-20 && spread.is_finite()).then_some((median as f32, spread))
}

/// The number of clusters, and their tensors. Each covariance is shrunk towards the pooled one.
fn mixture(points: &Array2<f32>, most: usize) -> Option<(usize, Weights)> {
    let ((centres, clusters), (rows, width)) = (k_means(points, most), points.dim());
    let residuals = (points - &centres.select(Axis(0), &clusters)).mapv(f64::from);
    let pooled = residuals.t().dot(&residuals) / rows as f64;
    let ridge = Array2::<f64>::eye(width) * (RIDGE[0] * pooled.diag().mean()? + RIDGE[1]);
    let (mut weights, mut biases, mut shares, mut total) = (Vec::new(), Vec::new(), Vec::new(), 0.0);
    for (cluster, centre) in centres.mapv(f64::from).rows().into_iter().enumerate() {
        let own = residuals.select(Axis(0), &Vec::from_iter((0..rows).filter(|&row| clusters[row] == cluster)));
        let covariance = (own.t().dot(&own) + &pooled * width as f64) / (own.nrows() + width) as f64 + &ridge;
        let whitening = covariance.cholesky().ok()?.solve_triangular(&Array2::eye(width), UPLO::Lower).ok()?;
        total += own.dot(&whitening.t()).iter().map(|it| it * it).sum::<f64>();
        weights.extend(whitening.iter().map(|&it| it as f32));
        biases.extend(whitening.dot(&centre).iter().map(|&it| -it as f32));
        shares.push(own.nrows() as f32 / rows as f32);
    }
    let (count, softening) = (shares.len(), (total / rows as f64) as f32 + LEAST_SOFTENING);
    let tensors = Weights::from([
        (format!("{WHITENING}.weight"), Array { shape: vec![count * width, width], values: weights }),
        (format!("{WHITENING}.bias"), Array::vector(biases)),
        (SHARES.into(), Array::vector(shares)),
        (SOFTENING.into(), Array::vector(vec![softening; count])),
    ]);
    Some((count, tensors))
}

/// Lloyd's algorithm, from evenly spaced points. It gives the centres, and each point's nearest.
fn k_means(points: &Array2<f32>, count: usize) -> (Array2<f32>, Vec<usize>) {
    let nearest = |centres: &Array2<f32>| {
        let norms = centres.map_axis(Axis(1), |centre| centre.dot(&centre));
        let distances = norms - 2.0 * points.dot(&centres.t());
        let least = |row: ArrayView1<f32>| (0..row.len()).min_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0);
        Vec::from_iter(distances.rows().into_iter().map(least))
    };
    let mut centres = points.select(Axis(0), &Vec::from_iter((0..count).map(|at| at * points.nrows() / count)));
    for round in 0..ROUNDS {
        let (mut sums, mut sizes) = (Array2::<f32>::zeros(centres.dim()), Array1::<f32>::zeros(centres.nrows()));
        for (point, cluster) in points.rows().into_iter().zip(nearest(&centres)) {
            sums.row_mut(cluster).scaled_add(1.0, &point);
            sizes[cluster] += 1.0;
        }
        let fewest = if round + 3 >= ROUNDS { FEWEST_ROWS } else { 1.0 };
        let kept = Vec::from_iter((0..sizes.len()).filter(|&it| sizes[it] >= fewest));
        centres = (sums / sizes.insert_axis(Axis(1))).select(Axis(0), &kept);
    }
    let clusters = nearest(&centres);
    (centres, clusters)
}
