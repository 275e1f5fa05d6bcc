//! Histograms: real against sampled columns, and anomaly scores.

use plotters::style::{Color, RGBAColor, RGBColor};

use super::axis::{Axis, Span, Ticks};
use super::chart::{Chart, Panel, Point, Primitive};
use super::error::{PlotError, count_rows};
use super::examples::{Table, shown_columns};
use super::palette::{BLUE, INK, ORANGE, RED};
use super::text::number;
use crate::data::{Domain, Schema};

const COLUMN_BINS: f64 = 28.0;
/// More have no room for their names.
const FEW_LEVELS: usize = 4;
const SCORE_BINS: f64 = 60.0;

pub(super) const REAL_AND_SAMPLED: [(&str, RGBColor); 2] = [("real", BLUE), ("sampled", ORANGE)];

/// For each of the first 24 columns, the histogram of the sampled rows over that of the real ones.
pub fn column_distributions(real: Table, sampled: Table, schema: &Schema) -> Result<Chart, PlotError> {
    let rows = real.count_beside(sampled)?;
    let note = "The more the two shapes overlap, the better the model has learned a column.";
    let mut chart = Chart::new("Real and sampled columns", note, 0.6);
    chart.legend = REAL_AND_SAMPLED.map(|(name, colour)| (name.into(), colour)).into();
    let mut outliers = 0;
    for index in shown_columns(real, schema) {
        let mut sides = [real, sampled].map(|table| finite(&table.column(index)));
        let domain = schema.domain(index);
        if let Domain::Levels { .. } = domain {
            sides.iter_mut().flatten().for_each(|level| *level = level.min(COLUMN_BINS - 1.0));
        }
        let (mut panel, beyond) = overlaid(&sides);
        name_ticks(&mut panel.x, domain);
        let [in_data, in_samples] = [0, 1].map(|side| 100.0 - 100.0 * sides[side].len() as f64 / rows[side] as f64);
        let gaps = format!("gaps: {}% real, {}% sampled", number(in_data, 2), number(in_samples, 2));
        panel.title =
            [real.columns[index].clone()].into_iter().chain((in_data + in_samples > 0.0).then_some(gaps)).collect();
        chart.panels.push(panel);
        outliers += beyond;
    }
    chart.note_shown(chart.panels.len(), (0..real.columns.len()).filter(|&it| schema.is_own(it)).count(), "columns");
    chart.note_outliers(outliers);
    Ok(chart)
}

/// Bars for the first values and an outline for the second, and how many lie beyond the axis.
pub(super) fn overlaid(sides: &[Vec<f64>; 2]) -> (Panel, usize) {
    let values = || sides.iter().flatten().copied();
    let span = Span::without_outliers(values());
    // Whole numbers need whole bins, or some bins would catch more of them than others.
    let (bins, ticks) = if values().all(|value| value.fract() == 0.0) {
        (Bins::new(span, (span.width() / COLUMN_BINS).ceil(), span.low.ceil() - 0.5), Ticks::WholeNumbers)
    } else {
        (Bins::new(span, span.width() / COLUMN_BINS, span.low), Ticks::Numbers)
    };
    let shares = sides.each_ref().map(|side| bins.count(side, 100.0 / side.len() as f64));
    let heights = Span::of(shares.iter().flatten().map(|share| share * 1.05).chain([0.0, 1.0]));
    let primitives =
        bins.bars(&shares[0], BLUE.mix(0.6)).chain([Primitive::Line(bins.outline(&shares[1]), ORANGE)]).collect();
    let x = Axis { label: String::new(), span: bins.span().padded(), ticks };
    let panel = Panel { title: vec![], x, y: Axis::numbers("% of rows", heights), primitives };
    (panel, values().filter(|&value| !span.contains(value)).count())
}

/// Labels an axis with levels or times in place of the numbers that stand for them.
fn name_ticks(axis: &mut Axis, domain: &Domain) {
    let Span { low, high } = axis.span;
    let (places, letters) = match domain {
        Domain::Numbers => return,
        Domain::Times { .. } => ([0.2, 0.8].map(|share| low + share * (high - low)).into(), 10),
        Domain::Levels { names, .. } if names.len() > FEW_LEVELS => {
            let rest = if names.len() as f64 > COLUMN_BINS { "; the last bar is the rest" } else { "" };
            (axis.label, axis.ticks) = (format!("{} levels{rest}", names.len()), Ticks::Named(vec![]));
            return;
        }
        _ => (Vec::from_iter((low.ceil() as usize..=high as usize).map(|level| level as f64)), 9),
    };
    let name = |place: f64| domain.text(place).unwrap_or_default().chars().take(letters).collect();
    axis.ticks = Ticks::Named(places.into_iter().map(|place| (place, name(place))).collect());
}

/// The histogram of anomaly scores, on a log scale that keeps a lone example visible, split at the threshold.
pub fn score_histogram(scores: &[f64], threshold: Option<f64>) -> Result<Chart, PlotError> {
    let scores = finite(scores);
    count_rows("finite scores", &scores, 1)?;
    let threshold = threshold.filter(|threshold| threshold.is_finite());
    let usual = Span::without_outliers(scores.iter().copied());
    let span = Span::of([usual.low, usual.high].into_iter().chain(threshold));
    let bins = Bins::new(span, span.width() / SCORE_BINS, span.clamp(threshold.unwrap_or(span.low)));
    let (flagged, ordinary): (Vec<f64>, _) = scores.iter().partition(|&&score| threshold.is_some_and(|t| score > t));

    // Heights are decades above a floor of a third of an example.
    const ONE: f64 = 0.5;
    let heights =
        [&ordinary, &flagged].map(|side| bins.count(side, 1.0).iter().map(|n| n.log10() + ONE).collect::<Vec<_>>());
    let top = heights.iter().flatten().fold(ONE, |top, &height| top.max(height)) * 1.08;
    let decades = (0..=(top - ONE) as i32).map(|decade| (f64::from(decade) + ONE, number(10f64.powi(decade), 1)));
    let y = Axis { label: "examples".into(), span: Span::of([0.0, top]), ticks: Ticks::Named(decades.collect()) };
    let mut primitives: Vec<_> =
        bins.bars(&heights[0], BLUE.mix(0.85)).chain(bins.bars(&heights[1], RED.mix(0.85))).collect();

    let mut chart = Chart::new("Spread of scores", "Higher is stranger. Counts are on a log scale.", 0.3);
    if let Some(threshold) = threshold {
        primitives.push(Primitive::Line(vec![(threshold, 0.0), (threshold, top)], INK));
        chart.legend = vec![
            (format!("{} ordinary", ordinary.len()), BLUE),
            (format!("threshold {}", number(threshold, 5)), INK),
            (format!("{} above it", flagged.len()), RED),
        ];
    }
    chart.note_outliers(scores.iter().filter(|&&score| !span.contains(score)).count());
    chart.panels.push(Panel { title: Vec::new(), x: Axis::numbers("score", bins.span().padded()), y, primitives });
    Ok(chart)
}

fn finite(values: &[f64]) -> Vec<f64> {
    values.iter().copied().filter(|value| value.is_finite()).collect()
}

/// Equal bins, each with its upper border. The first and the last also take whatever lies beyond them.
struct Bins {
    start: f64,
    width: f64,
    len: usize,
}

impl Bins {
    /// Bins of `width` that cover `span`, with a border at `border` and a bin above it.
    fn new(span: Span, width: f64, border: f64) -> Self {
        let below = ((border - span.low) / width).ceil();
        let start = border - below * width;
        Self { start, width, len: ((span.high - start) / width).ceil().max(below + 1.0) as usize }
    }

    fn border(&self, index: usize) -> f64 {
        self.start + self.width * index as f64
    }

    fn span(&self) -> Span {
        Span::of([self.start, self.border(self.len)])
    }

    fn count(&self, values: &[f64], weight: f64) -> Vec<f64> {
        let mut counts = vec![0.0; self.len];
        for value in values {
            let upper_border = ((value - self.start) / self.width).ceil() as usize;
            counts[upper_border.clamp(1, self.len) - 1] += weight;
        }
        counts
    }

    fn outline(&self, heights: &[f64]) -> Vec<Point> {
        let tops =
            heights.iter().enumerate().flat_map(|(bin, &top)| [(self.border(bin), top), (self.border(bin + 1), top)]);
        [(self.start, 0.0)].into_iter().chain(tops).chain([(self.border(self.len), 0.0)]).collect()
    }

    fn bars(&self, heights: &[f64], colour: RGBAColor) -> impl Iterator<Item = Primitive> {
        let filled = heights.iter().enumerate().filter(|&(_, &top)| top > 0.0);
        filled.map(move |(bin, &top)| Primitive::Bar {
            left: self.border(bin),
            right: self.border(bin + 1),
            top,
            colour,
        })
    }
}
