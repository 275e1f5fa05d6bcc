//! A plan bound to buffers and pipelines, and replayed.

mod error;
mod feed;
mod launch;
mod matrix_check;
mod program;
mod replay;
mod state;
mod step;

pub use error::ExecError;
pub use feed::Feed;
pub use program::Program;
pub use state::Totals;
pub use step::{Step, noise_key};
