//! What a run tells its caller.

use std::ops::ControlFlow;

use crate::model::{Epoch, Model};

/// What a run tells its callback. The callback's `Break` stops the run.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The options are resolved and the network is compiled.
    Started(&'a Model),
    /// More steps have been queued. This comes several times a second.
    Steps {
        /// The present epoch, from 1.
        epoch: usize,
        /// Its examples that are done.
        done: usize,
        /// The examples in an epoch.
        examples: usize,
    },
    /// An epoch has ended.
    Epoch {
        /// Its losses.
        figures: Epoch,
        /// How long it took.
        seconds: f64,
    },
}

/// The end of a run.
#[derive(Debug)]
pub struct Outcome {
    /// The model, as it was last saved.
    pub model: Model,
    /// Whether the run was stopped before its end. [`Training::resume`](super::Training::resume) goes on from that very step.
    pub interrupted: bool,
}

pub(super) type Callback<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;
