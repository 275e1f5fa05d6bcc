//! What the ops should give, in f64, with how far f32 may stray. It shares no code with the engine.
//! The tests and the kernel benchmarks both check against it.
#![allow(missing_docs, dead_code, unused_imports, reason = "it is public only to the tests, which use more of it")]

mod approx;
pub mod formulas;
pub mod layers;

pub use approx::{Approx, Sum, logsumexp};
