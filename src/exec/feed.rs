//! The data loader. It gets examples to the device: all at once if they fit and are used again, else just those of the next submission.
//!
//! Either way a batch is a list of indices, so streaming changes neither the shuffle nor any result.

use rayon::prelude::*;

use super::Program;
use super::error::{Result, require};
use crate::gpu::{BindGroup, Buffer, Gpu};
use crate::kernels::StepUniforms;

/// Steps in one submission, at most.
pub(super) const MOST_STEPS: usize = 128;
/// The spacing of steps in their table: the largest alignment that a device may ask of a uniform window.
pub(super) const STEP_BYTES: usize = 256;
/// The most that is staged for upload at once.
const CHUNK_BYTES: usize = 16 << 20;
/// The most examples in one submission, unless one batch has more.
const MOST_INDICES: usize = 1 << 17;

/// A data set, ready for programs to take batches from.
pub struct Feed<'a> {
    gpu: Gpu,
    examples: &'a [u8],
    labels: Option<&'a [u32]>,
    pub(super) stride: usize,
    resident: bool,
    /// Examples that one submission may use.
    pub(crate) capacity: usize,
    buffer: Buffer,
    pub(super) steps: Buffer,
    pub(super) bind_group: BindGroup,
    staged: Vec<u8>,
}

impl<'a> Feed<'a> {
    /// Feeds `program`, and others with its source and no larger a batch. `examples` are the features as the
    /// graph's [`Source`](crate::graph::Source) describes them, one example after another.
    pub fn new<T: bytemuck::Pod>(program: &Program, examples: &'a [T], labels: Option<&'a [u32]>) -> Result<Self> {
        Self::with_total(program, examples, labels, None)
    }

    /// The same, where it may be known how many examples all the batches will hold together.
    pub(crate) fn with_total<T: bytemuck::Pod>(
        program: &Program,
        examples: &'a [T],
        labels: Option<&'a [u32]>,
        total: Option<usize>,
    ) -> Result<Self> {
        let (gpu, graph) = (program.gpu.clone(), &program.plan.graph);
        let (examples, stride): (&[u8], _) = (bytemuck::cast_slice(examples), program.stride());
        require(examples.len() % stride == 0, "it is not a whole number of examples")?;
        require(labels.is_none_or(|it| it.len() == examples.len() / stride), "it has not one label an example")?;
        let has_classes = |classes| labels.is_some_and(|it| it.iter().all(|&label| (label as usize) < classes));
        require(
            graph.classes().filter(|&it| it > 1).is_none_or(has_classes),
            "it lacks labels, or has one beyond the graph's classes",
        )?;

        let profile = gpu.profile();
        let steps = total.map_or(MOST_STEPS, |total| total.div_ceil(graph.batch).min(MOST_STEPS));
        let resident_capacity = (steps * graph.batch).min(MOST_INDICES).max(graph.batch);
        let resident_bytes = 8 * resident_capacity + examples.len();
        let fits = resident_bytes <= profile.binding_bytes.min(profile.resident_bytes) - 16;
        // One pass is quicker streamed, as the device works while the rest is uploaded.
        let reused = total.is_none_or(|total| total > examples.len() / stride);
        let whole = if fits && reused { gpu.storage_if_room(resident_bytes)? } else { None };
        let (resident, capacity, buffer) = match whole {
            Some(buffer) => (true, resident_capacity, buffer),
            None => {
                let chunk = CHUNK_BYTES.min(profile.binding_bytes - 16) / (8 + stride);
                let capacity = resident_capacity.min(chunk).max(graph.batch);
                (false, capacity, gpu.storage(capacity * (8 + stride))?)
            }
        };
        if resident {
            for (index, chunk) in examples.chunks(CHUNK_BYTES).enumerate() {
                if index > 0 {
                    // Frees the last chunk's staging memory.
                    gpu.flush()?;
                }
                gpu.write(&buffer, 8 * capacity + index * CHUNK_BYTES, chunk)?;
            }
        }
        let steps = gpu.uniform(MOST_STEPS * STEP_BYTES)?;
        let bind_group = gpu.bind_feed(&steps, size_of::<StepUniforms>(), &buffer)?;
        Ok(Self { gpu, examples, labels, stride, resident, capacity, buffer, steps, bind_group, staged: Vec::new() })
    }

    /// Whether all the examples live on the device.
    #[cfg(feature = "test-hooks")]
    pub fn is_resident(&self) -> bool {
        self.resident
    }

    /// The word of the buffer at which the examples start.
    pub(super) fn first_example_word(&self) -> u32 {
        2 * self.capacity as u32
    }

    /// Makes these examples the next submission's.
    pub(super) fn upload(&mut self, indices: &[u32]) -> Result<()> {
        let (examples, stride) = (self.examples, self.stride);
        let count = examples.len() / stride;
        require(indices.iter().all(|&example| (example as usize) < count), "a batch names an example that it lacks")?;
        let pair = |(slot, &example): (u32, &u32)| {
            [if self.resident { example } else { slot }, self.labels.map_or(0, |labels| labels[example as usize])]
        };
        let pairs: Vec<[u32; 2]> = (0..).zip(indices).map(pair).collect();
        self.gpu.write(&self.buffer, 0, bytemuck::cast_slice(&pairs))?;
        if !self.resident {
            self.staged.resize(indices.len() * stride, 0);
            (self.staged.par_chunks_mut(stride).zip(indices).with_min_len((1 << 16) / stride + 1))
                .for_each(|(slot, &example)| slot.copy_from_slice(&examples[example as usize * stride..][..stride]));
            self.gpu.write(&self.buffer, 8 * self.capacity, &self.staged)?;
        }
        Ok(())
    }
}
