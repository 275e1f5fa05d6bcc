//! Seeded examples.

use elbo::exec::{Feed, Program};
use elbo::graph::{Layout, Source, Window};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

pub fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// The indices of the first `count` examples.
pub fn first(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}

/// Pictures in the format that a halving convolution reads fastest.
pub fn in_patches(source: Source) -> Source {
    assert!(matches!(source.layout, Layout::Picture(_)));
    Source { format: Window::HALVING.best_format(source.layout), ..source }
}

pub struct Data {
    pub features: usize,
    /// The values as stored, so from 0 to 255 for bytes.
    pub values: Vec<f32>,
    bytes: Option<Vec<u8>>,
    pub labels: Option<Vec<u32>>,
}

impl Data {
    pub fn new(source: Source, values: Vec<f32>) -> Self {
        let bytes = source.bytes.then(|| values.iter().map(|&value| value as u8).collect());
        Self { features: source.layout.features(), values, bytes, labels: None }
    }

    /// Examples that reach the network as uniform on 0 to 1.
    pub fn uniform(source: Source, examples: usize) -> Self {
        let mut random = seeded(1);
        let value = |_| if source.bytes { random.random::<u8>().into() } else { random.random() };
        Self::new(source, (0..examples * source.layout.features()).map(value).collect())
    }

    /// Makes a fifth of the floats missing.
    pub fn with_gaps(mut self) -> Self {
        let mut random = seeded(5);
        self.values.iter_mut().filter(|_| random.random_bool(0.2)).for_each(|value| *value = f32::NAN);
        self
    }

    pub fn with_labels(self, classes: u32) -> Self {
        let mut random = seeded(2);
        Self { labels: Some((0..self.examples()).map(|_| random.random_range(0..classes)).collect()), ..self }
    }

    pub fn examples(&self) -> usize {
        self.values.len() / self.features
    }

    pub fn feed(&self, program: &Program) -> Feed<'_> {
        let stored = self.bytes.as_deref().unwrap_or(bytemuck::cast_slice(&self.values));
        Feed::new(program, stored, self.labels.as_deref()).unwrap()
    }
}
