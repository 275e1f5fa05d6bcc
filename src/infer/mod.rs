//! Uses a trained model: encodes, decodes, samples, evaluates and scores.

mod evaluate;
mod inference;
mod mixture;
mod passes;
mod pca;
mod requests;
mod residuals;
mod sample;
mod score;

pub use evaluate::Metrics;
pub use inference::Inference;
pub(crate) use inference::Programs;
pub use requests::Request;
pub use sample::SampleOptions;
pub use score::Scores;
