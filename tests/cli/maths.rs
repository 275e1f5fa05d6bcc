//! Plain f64 answers that share no code with the library.

use std::f64::consts::TAU;

use elbo::Model;

pub type Matrix = Vec<Vec<f64>>;

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

pub fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied());
    mean(values.iter().map(|value| (value - centre).powi(2))).sqrt()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    let difference = minus(a, b);
    dot(&difference, &difference).sqrt()
}

pub fn times(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| dot(row, vector)).collect()
}

pub fn transposed(matrix: &Matrix) -> Matrix {
    (0..matrix[0].len()).map(|column| matrix.iter().map(|row| row[column]).collect()).collect()
}

pub fn centred(rows: &Matrix) -> Matrix {
    let centre: Vec<f64> = transposed(rows).into_iter().map(mean).collect();
    rows.iter().map(|row| minus(row, &centre)).collect()
}

/// -log(sum of weight * exp(-value)).
pub fn soft_minimum(weights: &[f64], values: &[f64]) -> f64 {
    -dot(weights, &values.iter().map(|value| (-value).exp()).collect::<Vec<_>>()).ln()
}

/// A model's tensor as rows; one row if it has one axis.
pub fn tensor(model: &Model, name: &str) -> Matrix {
    let array = &model.weights()[name];
    array.values.chunks(*array.shape.last().unwrap()).map(|row| row.iter().map(|&x| x.into()).collect()).collect()
}

pub fn layer(model: &Model, name: &str, input: &[f64]) -> Vec<f64> {
    let (weight, bias) = (tensor(model, &format!("{name}.weight")), tensor(model, &format!("{name}.bias")));
    times(&weight, input).iter().zip(&bias[0]).map(|(sum, bias)| sum + bias).collect()
}

/// The largest eigenvalues of the covariance of centred rows, and their vectors, by power iteration.
pub fn principal_axes(rows: &Matrix, count: usize) -> (Vec<f64>, Matrix) {
    let (columns, mut variances, mut axes) = (transposed(rows), Vec::new(), Matrix::new());
    for index in 0..count {
        let (mut axis, mut length) = (rows[index].clone(), 0.0);
        for _ in 0..300 {
            axis = times(&columns, &times(rows, &axis));
            for earlier in &axes {
                let along = dot(earlier, &axis);
                axis.iter_mut().zip(earlier).for_each(|(x, earlier)| *x -= along * earlier);
            }
            length = dot(&axis, &axis).sqrt();
            axis.iter_mut().for_each(|x| *x /= length);
        }
        variances.push(length / (rows.len() - 1) as f64);
        axes.push(axis);
    }
    (variances, axes)
}

/// The Gaussian with mean zero and the covariance `loadings` `loadings`ᵀ + diag(`noise`), by its Cholesky factor.
pub struct Gaussian(Matrix);

impl Gaussian {
    pub fn new(loadings: &Matrix, noise: &[f64]) -> Self {
        let mut factor = Matrix::new();
        for (loading, noise) in loadings.iter().zip(noise) {
            let mut row = solve(&factor, &times(loadings, loading));
            row.push((dot(loading, loading) + noise - dot(&row, &row)).sqrt());
            factor.push(row);
        }
        Self(factor)
    }

    pub fn nll(&self, x: &[f64]) -> f64 {
        let white = solve(&self.0, x);
        0.5 * dot(&white, &white) + self.0.iter().map(|row| (TAU.sqrt() * row[row.len() - 1]).ln()).sum::<f64>()
    }
}

fn solve(lower: &Matrix, right: &[f64]) -> Vec<f64> {
    let mut solution = Vec::new();
    for (row, value) in lower.iter().zip(right) {
        solution.push((value - dot(row, &solution)) / row[solution.len()]);
    }
    solution
}
