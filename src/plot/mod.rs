//! Charts, picture grids and the HTML report, all from plain arrays.
//!
//! Each function here describes a [`Chart`], which then becomes PNG bytes or an SVG document, or goes on a
//! [`Report`]. Nothing here runs a model or writes a file, and no system font is needed.
//!
//! ```
//! let chart = elbo::plot::kl_by_latent(&[2.1, 0.002, 1.4])?;
//! assert!(chart.svg()?.contains("KL by latent"));
//! # Ok::<(), elbo::plot::PlotError>(())
//! ```

mod axis;
mod chart;
mod codes;
mod draw;
mod error;
mod examples;
mod histogram;
mod kl;
mod loss;
mod nearness;
mod pairs;
mod palette;
mod report;
mod statistics;
mod sweep;
mod text;

pub use chart::Chart;
pub use codes::{Labels, latent_codes};
pub use error::PlotError;
pub use examples::{Pictures, Table};
pub use histogram::{column_distributions, score_histogram};
pub use kl::kl_by_latent;
pub use loss::{Epoch, loss_curves};
pub use nearness::nearest_rows;
pub use pairs::column_pairs;
pub use report::{Anomaly, Examples, Metric, Report};
pub use sweep::{Latent, Sweep};
