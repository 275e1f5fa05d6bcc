//! How much each latent carries.

use plotters::style::Color;

use super::axis::{Axis, Span};
use super::chart::{Chart, Panel, Primitive};
use super::error::{PlotError, count_rows};
use super::palette::BLUE;
use super::text::latent_name;

/// A bar for each latent's mean KL, in nats an example, largest first.
pub fn kl_by_latent(kl: &[f64]) -> Result<Chart, PlotError> {
    count_rows("latents", kl, 1)?;
    let order = largest_first(kl.iter().copied());
    let bars = order.iter().enumerate().filter(|&(_, &latent)| kl[latent] > 0.0).map(|(slot, &latent)| {
        Primitive::Bar { left: slot as f64 - 0.4, right: slot as f64 + 0.4, top: kl[latent], colour: BLUE.to_rgba() }
    });
    let note = "What each latent tells the decoder, most first. A latent near zero is unused.";
    let mut chart = Chart::new("KL by latent", note, 0.25);
    chart.panels.push(Panel {
        title: Vec::new(),
        x: Axis::slots("latent", order.iter().copied().map(latent_name)),
        y: Axis::numbers("nats an example", Span::of(kl.iter().map(|kl| kl.max(0.0) * 1.05).chain([0.0, 0.01]))),
        primitives: bars.collect(),
    });
    Ok(chart)
}

/// The indices of the values, from the largest to the smallest; ties keep their order.
pub(super) fn largest_first(values: impl Iterator<Item = f64>) -> Vec<usize> {
    let mut ranked: Vec<_> = values.enumerate().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().map(|(index, _)| index).collect()
}
