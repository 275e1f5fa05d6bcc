//! Seeded data.

use elbo::Dataset;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// 100,000 rows of 32 random numbers.
pub fn table() -> Dataset {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let values: Vec<f32> = (0..100_000 * 32).map(|_| random.random_range(-100.0..100.0)).collect();
    Dataset::table(&values, 32).unwrap()
}

/// The built-in pictures.
pub fn pictures() -> Dataset {
    Dataset::read("shapes", &Default::default()).unwrap()
}

/// The first `count` examples.
pub fn first(count: usize, data: &Dataset) -> Dataset {
    data.select(&(0..count).collect::<Vec<_>>())
}
