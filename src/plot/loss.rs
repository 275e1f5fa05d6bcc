//! The curves of a training run.

use super::axis::{Axis, Span, Ticks};
use super::chart::{Chart, Panel, Point, Primitive};
use super::palette::{BLUE, ORANGE};
use super::statistics::median;

/// The steep fall at the start belongs in the picture, so only a value this many times the median is an outlier.
const OUTLIER_FACTOR: f64 = 100.0;
/// A longer curve is thinned to the lowest and highest points of this many stretches.
const STRETCHES: usize = 200;

/// The metrics of one epoch, in nats an example.
#[derive(Clone, Copy, Debug, Default)]
pub struct Epoch {
    /// The training loss.
    pub loss: f64,
    /// Its reconstruction term.
    pub reconstruction: f64,
    /// Its KL term, if the model has one.
    pub kl: Option<f64>,
    /// The loss on held-out examples, if there were any.
    pub validation_loss: Option<f64>,
}

/// Training and validation loss by epoch, counted from 1, with reconstruction and KL in panels of their own.
///
/// With no epochs the chart has empty axes, and says why.
pub fn loss_curves(epochs: &[Epoch]) -> Chart {
    let curve = |metric: fn(&Epoch) -> Option<f64>| -> Vec<Point> {
        epochs.iter().zip(1..).filter_map(|(epoch, number)| Some((f64::from(number), metric(epoch)?))).collect()
    };
    let (validation, kl) = (curve(|epoch| epoch.validation_loss), curve(|epoch| epoch.kl));
    let note = match epochs {
        [] => "This model was not trained for any epoch, so there is no curve.",
        _ if kl.is_empty() => "Lower is better.",
        _ => "Lower is better. Reconstruction is the misfit of the data; KL is the information in the codes.",
    };
    let mut chart = Chart::new("Loss by epoch", note, if kl.is_empty() { 0.4 } else { 0.95 });
    chart.legend.extend((!epochs.is_empty()).then(|| ("training".into(), BLUE)));
    chart.legend.extend((!validation.is_empty()).then(|| ("validation".into(), ORANGE)));
    let mut panels = vec![("Loss", vec![(curve(|epoch| Some(epoch.loss)), BLUE), (validation, ORANGE)])];
    if !kl.is_empty() {
        panels.push(("Reconstruction", vec![(curve(|epoch| Some(epoch.reconstruction)), BLUE)]));
        panels.push(("KL", vec![(kl, BLUE)]));
    }
    let x =
        Axis { label: "epoch".into(), span: Span::of([1.0, epochs.len() as f64]).padded(), ticks: Ticks::WholeNumbers };
    let mut outliers = 0;
    for (title, curves) in panels {
        let values = || curves.iter().flat_map(|(points, _)| points).map(|point| point.1);
        let sizes = values().map(f64::abs).filter(|size| size.is_finite()).collect();
        let limit = OUTLIER_FACTOR * median(sizes).max(1.0);
        let span = Span::of(values().filter(|value| value.abs() <= limit));
        outliers += values().filter(|&value| value.is_finite() && !span.contains(value)).count();
        let primitives = curves.iter().map(|(points, colour)| Primitive::Line(thin(points), *colour)).collect();
        let y = Axis::numbers("nats an example", span.padded());
        chart.panels.push(Panel { title: vec![title.into()], x: x.clone(), y, primitives });
    }
    chart.note_outliers(outliers);
    chart
}

/// Keeps the extremes of each stretch, so that a spike survives.
fn thin(points: &[Point]) -> Vec<Point> {
    let by_value = |a: &&Point, b: &&Point| a.1.total_cmp(&b.1);
    let stretches = points.chunks(points.len().div_ceil(STRETCHES).max(1));
    let extremes = stretches.flat_map(|stretch| [stretch.iter().min_by(by_value), stretch.iter().max_by(by_value)]);
    let mut kept: Vec<Point> = extremes.flatten().copied().collect();
    kept.sort_by(|a, b| a.0.total_cmp(&b.0));
    kept.dedup();
    kept
}
