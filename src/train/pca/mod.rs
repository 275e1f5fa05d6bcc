//! Fits probabilistic PCA, which needs no epochs.

mod covariance;
mod fit;
mod krylov;

pub(super) use fit::fit;
