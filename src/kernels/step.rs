//! What the host and the shaders agree on about a step.

/// Gradients are carried times this, so that small ones survive f16. A power of two costs f32 nothing.
pub(crate) const GRADIENT_SCALE: f32 = 16.0;
pub(crate) const ADAM_BETAS: [f64; 2] = [0.9, 0.999];

/// The values that change from step to step: `Step` in `shaders/bindings.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct StepUniform {
    pub key: [u32; 2],
    /// The word of the feed at which the batch's (example, label) pairs start.
    pub picks: u32,
    /// Examples in the batch.
    pub live: u32,
    /// The word of the feed at which the examples start.
    pub examples: u32,
    /// Counts steps from 1, to name the first that is not finite.
    pub number: f32,
    pub beta: f32,
    pub gradient_scale: f32,
    pub step_size: f32,
    pub variance_correction: f32,
    pub epsilon: f32,
    pub padding: f32,
}
