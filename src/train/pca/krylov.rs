//! The largest eigenpairs of a symmetric matrix that is known only by its products: block Krylov iteration.
//!
//! Vectors are rows. Each round multiplies one more block, and solves the eigenproblem within all blocks so far.

use linfa_linalg::eigh::{EigSort, EighInto};
use ndarray::{Array2, Axis, concatenate, s};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::model::{Error, Result};

/// A pair has converged when |A v - λ v| is below this share of λ, or below what f32 products can resolve.
const TOLERANCE: f64 = 1e-5;
const RESOLUTION: f64 = 1e-6;
const MOST_ROUNDS: usize = 40;
/// Blocks in the basis before it is cut back to its best vectors, which keeps the eigenproblem small.
const MOST_BLOCKS: usize = 8;

/// Spare vectors make the wanted ones converge faster. A small matrix is solved whole.
pub(super) fn block_width(size: usize, wanted: usize) -> usize {
    let width = (wanted + wanted / 4 + 8).next_multiple_of(16);
    if 4 * width >= size { size } else { width }
}

/// The vectors of the `wanted` largest eigenvalues, largest first. `width` is the [`block_width`] for that many or more.
pub(super) fn top_eigenvectors(
    size: usize,
    wanted: usize,
    width: usize,
    seed: u64,
    mut times_matrix: impl FnMut(&Array2<f64>) -> Result<Array2<f64>>,
) -> Result<Array2<f64>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (mut basis, mut products_of_basis) = (Array2::zeros((0, size)), Array2::zeros((0, size)));
    // The identity keeps each feature's own precision where their scales differ widely.
    let mut block = if width == size { Array2::eye(size) } else { Array2::zeros((width, size)) };
    for round in 1.. {
        orthonormalise(&mut block, &basis, &mut random);
        products_of_basis = concatenate![Axis(0), products_of_basis, times_matrix(&block)?];
        basis = concatenate![Axis(0), basis, block];
        let small = basis.dot(&products_of_basis.t());
        let symmetric = Some((&small + &small.t()) / 2.0).filter(|it| it.iter().all(|x| x.is_finite()));
        let (values, rotation) =
            symmetric.and_then(|it| it.eigh_into().ok()).ok_or(Error::Numerical("PCA"))?.sort_eig_desc();

        let restart = basis.nrows() + width > (MOST_BLOCKS * width).min(size);
        let best = rotation.slice(s![.., ..if restart { basis.nrows().min(3 * width) } else { width }]).reversed_axes();
        let (vectors, products) = (best.dot(&basis), best.dot(&products_of_basis));
        block = &products.slice(s![..width, ..])
            - &vectors.slice(s![..width, ..]) * &values.slice(s![..width]).insert_axis(Axis(1));
        let converged = |pair: usize| {
            block.row(pair).dot(&block.row(pair)).sqrt() <= TOLERANCE * values[pair] + RESOLUTION * values[0]
        };
        if width == size || round == MOST_ROUNDS || (0..wanted).all(converged) {
            return Ok(vectors.slice_move(s![..wanted, ..]));
        }
        if restart {
            (basis, products_of_basis) = (vectors, products);
        }
    }
    unreachable!("the last round returns")
}

/// Makes the block's rows orthonormal, and orthogonal to the basis. A row that adds nothing is drawn at random.
fn orthonormalise(block: &mut Array2<f64>, basis: &Array2<f64>, random: &mut ChaCha8Rng) {
    // The later passes remove what rounding, or a random row, brings back.
    for _ in 0..3 {
        *block -= &block.dot(&basis.t()).dot(basis);
        for row in 0..block.nrows() {
            let (earlier, mut rest) = block.view_mut().split_at(Axis(0), row);
            let mut vector = rest.row_mut(0);
            let before = vector.dot(&vector);
            for other in earlier.rows() {
                let along = other.dot(&vector);
                vector.scaled_add(-along, &other);
            }
            if vector.dot(&vector) <= 1e-16 * before {
                vector.map_inplace(|x| *x = random.random_range(-1.0..1.0));
            }
            vector /= vector.dot(&vector).sqrt();
        }
    }
}
