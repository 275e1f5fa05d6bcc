//! What differs from one step to the next.

/// One step: its batch and its values. A graph with no objective needs only the first two fields.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// The batch, as indices into the feed. It may be shorter than the graph's.
    pub examples: &'a [u32],
    /// Decides all the step's noise. Binarising uses only its low 32 bits, so that steps can share their
    /// binary examples and still differ in their draws.
    pub noise: u64,
    /// Which of Adam's steps this is, from 1.
    pub number: u64,
    /// Adam's learning rate.
    pub rate: f64,
    /// Adam's epsilon.
    pub epsilon: f64,
    /// The weight of the objective's beta terms.
    pub beta: f64,
}

impl<'a> Step<'a> {
    /// Step `number` on these examples, with noise of its own and PyTorch's defaults for Adam.
    pub fn new(examples: &'a [u32], number: u64) -> Self {
        Self { examples, noise: number, number, rate: 1e-3, epsilon: 1e-8, beta: 1.0 }
    }
}

/// The [`Step::noise`] of step `index` under a seed. Other seeds give unrelated keys, not the same ones later.
pub fn noise_key(seed: u64, index: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&index.to_le_bytes(), seed)
}
