//! An axis: the span that it covers, and where its ticks stand.

use super::text::{number, shorten};

/// How far, in widths of their middle 90%, values may lie before they count as outliers.
const REACH: f64 = 4.0;

/// A finite interval that is never a single point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    /// The span of the finite values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        // The bound keeps widths and margins finite.
        let finite = values.into_iter().filter(|value| value.is_finite()).map(|value| value.clamp(-1e300, 1e300));
        let (low, high) = finite.map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        if high - low > (low.abs() * 1e-9).max(1e-300) {
            return Self { low, high };
        }
        let margin = (low.abs() * 0.01).max(0.5);
        Self { low: low - margin, high: high + margin }
    }

    /// The span of all but the outliers, one of which would squash the rest into a pixel.
    pub fn without_outliers(values: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = values.into_iter().filter(|value| value.is_finite()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        // A middle that is one repeated value, as in a sparse column, gives no scale: then try a wider one.
        let tails = [20, 200, 2000].map(|part| sorted.len().div_ceil(part)).into_iter().filter(|_| sorted.len() >= 6);
        let middle = tails.map(|tail| (sorted[tail], sorted[sorted.len() - 1 - tail])).find(|(low, high)| low < high);
        if let Some((low, high)) = middle {
            let margin = (high - low) * REACH;
            sorted.retain(|value| (low - margin..=high + margin).contains(value));
        }
        Self::of(sorted)
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn clamp(self, value: f64) -> f64 {
        value.clamp(self.low, self.high)
    }

    /// With a margin that keeps points off the frame.
    pub fn padded(self) -> Self {
        Self { low: self.low - self.width() * 0.04, high: self.high + self.width() * 0.04 }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Ticks {
    Numbers,
    WholeNumbers,
    /// Evenly spaced places and their names.
    Named(Vec<(f64, String)>),
}

#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub label: String,
    pub span: Span,
    pub ticks: Ticks,
}

impl Axis {
    pub fn numbers(label: impl Into<String>, span: Span) -> Self {
        Self { label: label.into(), span, ticks: Ticks::Numbers }
    }

    /// A slot for each name; slot `i` is centred on `i`.
    pub fn slots(label: impl Into<String>, names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> = names.into_iter().enumerate().map(|(slot, name)| (slot as f64, name)).collect();
        let span = Span::of([-0.5, ticks.len() as f64 - 0.5]);
        Self { label: label.into(), span, ticks: Ticks::Named(ticks) }
    }

    /// The places and labels of about `room` ticks, or fewer.
    pub fn ticks(&self, room: usize) -> Vec<(f64, String)> {
        let room = room.max(2);
        let least_step = self.span.width() / room.min(10) as f64;
        match &self.ticks {
            Ticks::Numbers => self.round_ticks(least_step),
            Ticks::WholeNumbers => self.round_ticks(least_step.max(1.0)),
            Ticks::Named(ticks) => {
                let kept = ticks.iter().step_by(ticks.len().div_ceil(room).max(1));
                kept.map(|(place, name)| (*place, shorten(name, 19))).collect()
            }
        }
    }

    /// Multiples of 1, 2 or 5 times a power of ten. Plotters' own cannot keep to whole numbers, or to tiny spans.
    fn round_ticks(&self, least_step: f64) -> Vec<(f64, String)> {
        let power = 10f64.powf(least_step.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least_step).unwrap_or(10.0) * power;
        let multiples = (self.span.low / step).ceil() as i64..=(self.span.high / step).floor() as i64;
        multiples.map(|multiple| multiple as f64 * step).map(|place| (place, number(place, 12))).collect()
    }
}
