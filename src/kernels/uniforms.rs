//! What the host and the shaders agree on about a step.

/// Gradients are carried times this, so that small ones survive f16. A power of two costs f32 nothing.
pub(crate) const LOSS_SCALE: f32 = 16.0;
pub(crate) const ADAM_BETAS: [f64; 2] = [0.9, 0.999];

/// The values that change from step to step: `Uniforms` in `shaders/bindings.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct StepUniforms {
    /// Seeds the step's noise.
    pub key: [u32; 2],
    /// The word of the feed at which the batch's (example, label) pairs start.
    pub first_index: u32,
    /// The word of the feed at which the examples start.
    pub first_example: u32,
    /// Examples in this batch, which may be shorter than the graph's.
    pub batch_size: u32,
    pub inverse_batch_size: f32,
    /// Counts from 1 since the totals were last taken, to name the first step that is not finite.
    pub steps_since_readback: f32,
    pub beta: f32,
    /// The optimiser's step, from 1.
    pub step: f32,
    /// The learning rate.
    pub rate: f32,
    /// The same, over Adam's first bias correction.
    pub step_size: f32,
    /// One over the root of its second.
    pub variance_correction: f32,
    pub epsilon: f32,
    pub padding: [f32; 3],
}
