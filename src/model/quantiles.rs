//! The distribution of a column of numbers, which turns each into an interval of normal scores, and back.
//!
//! Equal values share one wide interval, so that zeros, spikes and counts come out exactly.

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};
use statrs::function::erf::{erfc, erfc_inv};

/// A column with at most so many values, nearly all of which repeat, has no others.
const MOST_EXACT_VALUES: usize = 1024;
/// Otherwise, knots lie this far apart in normal scores, with at least so many cells between them,
const KNOT_SPACING: f64 = 0.06;
const FEWEST_BETWEEN_KNOTS: u32 = 2;
/// and at each value that has this share of the cells.
const SPIKE: f64 = 1.0 / 256.0;
/// In normal scores. An f32 could not tell a narrower interval's ends apart.
const LEAST_WIDTH: f64 = 1e-3;
/// The first interval and the last reach this far.
const OPEN_END: f64 = 1e3;
const MOST_DECIMALS: i32 = 22;

/// A value, the number of cells below it, and the number up to and with it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Knot(f64, u32, u32);

/// A cumulative distribution that jumps at its knots, and is linear between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Quantiles {
    knots: Vec<Knot>,
    /// All values are multiples of the first number over ten to the power of the second.
    grid: Option<(u64, i32)>,
}

impl Quantiles {
    /// For sorted values, of which there are some, that were stored as f32 relative to `origin`.
    pub fn fit(sorted: &[f64], origin: f64) -> Self {
        let (mut all, mut below) = (Vec::new(), 0);
        for equal in sorted.chunk_by(|a, b| a == b) {
            all.push(Knot(equal[0], below, below + equal.len() as u32));
            below += equal.len() as u32;
        }
        let mut new = Self { grid: grid(&all, origin), knots: all };
        new.knots = Vec::from_iter(new.knots.iter().map(|it| Knot(new.rounded(it.0), it.1, it.2)));
        let singles = new.knots.iter().filter(|it| it.2 - it.1 == 1).count();
        if new.knots.len() > MOST_EXACT_VALUES || 50 * singles > sorted.len() {
            let mut kept = vec![new.knots[0]];
            for &knot @ Knot(_, below, through) in &new.knots[1..] {
                let (last, count) = (kept[kept.len() - 1].2, f64::from(through - below));
                let is_spike = count >= (SPIKE * sorted.len() as f64).max(3.0);
                let is_far = || new.normal_score(through.into()) - new.normal_score(last.into()) >= KNOT_SPACING;
                if is_spike || through as usize == sorted.len() || (below - last >= FEWEST_BETWEEN_KNOTS && is_far()) {
                    kept.push(knot);
                }
            }
            new.knots = kept;
        }
        new
    }

    /// Its values, if it has no others.
    pub fn exact_values(&self) -> Option<impl ExactSizeIterator<Item = f64>> {
        self.knots.array_windows().all(|[a, b]| a.2 == b.1).then(|| self.knots.iter().map(|it| it.0))
    }

    /// Whether it has no more knots than these. It is quicker to ask than [`Self::exact_values`].
    pub fn may_have_at_most(&self, values: usize) -> bool {
        self.knots.len() <= values
    }

    pub fn range(&self) -> [f64; 2] {
        [self.knot(0), self.knot(self.knots.len() - 1)]
    }

    pub fn knot(&self, index: usize) -> f64 {
        self.knots[index].0
    }

    pub fn nearest_knot(&self, value: f64) -> usize {
        let above = self.knots.partition_point(|it| it.0 < value).min(self.knots.len() - 1);
        above - usize::from(above > 0 && value - self.knot(above - 1) < self.knot(above) - value)
    }

    /// The nearest value that the column could hold.
    pub fn nearest(&self, value: f64) -> f64 {
        let nearest = self.nearest_knot(value);
        let below = if self.knot(nearest) > value { nearest.checked_sub(1) } else { Some(nearest) };
        match below.and_then(|below| self.knots.get(below..below + 2)) {
            Some([a, b]) if a.2 < b.1 => self.rounded(value),
            _ => self.knot(nearest),
        }
    }

    /// A value's normal score.
    pub fn score(&self, value: f64) -> f32 {
        let [low, high] = self.ranks(value);
        self.normal_score(0.5 * (low + high)) as f32
    }

    /// The ends of its interval.
    pub fn interval(&self, value: f64) -> [f32; 2] {
        let [low, high] = self.ranks(value);
        let [from, to] = [low, high].map(|rank| self.normal_score(rank));
        let widening = 0.5 * (LEAST_WIDTH - (to - from)).max(0.0);
        let ends = [
            if low > 0.0 { from - widening } else { -OPEN_END },
            if high < self.count() { to + widening } else { OPEN_END },
        ];
        ends.map(|end| end as f32)
    }

    /// The value whose interval holds this normal score, before it is rounded.
    pub fn value(&self, score: f64) -> f64 {
        let rank = 0.5 * erfc(-score / SQRT_2) * (self.count() + 1.0) - 0.5;
        let next = self.knots.partition_point(|it| f64::from(it.2) <= rank).min(self.knots.len() - 1);
        match (next.checked_sub(1).map(|it| self.knots[it]), self.knots[next]) {
            (Some(a), b) if rank < f64::from(b.1) => {
                let [from, to] = self.between(a, b);
                from + (to - from) * (rank - f64::from(a.2)) / f64::from(b.1 - a.2)
            }
            (_, knot) => knot.0,
        }
    }

    pub fn is_sensible(&self) -> bool {
        let rise = self.knots.array_windows().all(|[a, b]| a.0 <= b.0 && a.2 <= b.1);
        let on_grid = self.grid.is_none_or(|(step, decimals)| step > 0 && (0..=MOST_DECIMALS).contains(&decimals));
        !self.knots.is_empty() && rise && on_grid && self.knots.iter().all(|it| it.0.is_finite() && it.1 < it.2)
    }

    /// The cells below a value, and those up to and with it.
    fn ranks(&self, value: f64) -> [f64; 2] {
        let (nearest, [least, most], step) = (self.nearest_knot(value), self.range(), self.step());
        let knot = self.knots[nearest];
        // Files store the same value relative to different origins.
        if (value - knot.0).abs() <= (0.25 * step).max(3e-7 * value.abs().min(most - least)) {
            return [knot.1, knot.2].map(f64::from);
        }
        let first = if knot.0 > value { nearest.checked_sub(1) } else { Some(nearest) };
        let Some(&[a, b]) = first.and_then(|first| self.knots.get(first..first + 2)) else {
            return [knot.1, knot.2].map(f64::from);
        };
        let [from, to] = self.between(a, b);
        let share = |value: f64| if to > from { ((value - from) / (to - from)).clamp(0.0, 1.0) } else { 0.5 };
        [-0.5, 0.5].map(|side| f64::from(a.2) + f64::from(b.1 - a.2) * share(value + side * step))
    }

    /// The values that round to neither of two knots.
    fn between(&self, a: Knot, b: Knot) -> [f64; 2] {
        [a.0 + 0.5 * self.step(), b.0 - 0.5 * self.step()]
    }

    fn count(&self) -> f64 {
        self.knots[self.knots.len() - 1].2.into()
    }

    fn normal_score(&self, rank: f64) -> f64 {
        -SQRT_2 * erfc_inv(2.0 * (rank + 0.5) / (self.count() + 1.0))
    }

    fn step(&self) -> f64 {
        self.grid.map_or(0.0, |(step, decimals)| step as f64 / 10f64.powi(decimals))
    }

    fn rounded(&self, value: f64) -> f64 {
        // Adding zero turns -0 into 0.
        self.grid
            .map_or(value, |(step, decimals)| (value / self.step()).round() * step as f64 / 10f64.powi(decimals) + 0.0)
    }
}

/// The coarsest grid that holds all the values, to within their storage.
fn grid(knots: &[Knot], origin: f64) -> Option<(u64, i32)> {
    (0..=MOST_DECIMALS).find_map(|decimals| {
        let scale = 10f64.powi(decimals);
        let step = knots.iter().try_fold(0, |step, &Knot(value, ..)| {
            let (multiple, error) = ((value * scale).round(), 6e-8 * (value - origin).abs() + 1e-15 * value.abs());
            let fits = multiple.abs() < 1e15 && (multiple / scale - value).abs() <= error;
            fits.then(|| greatest_common_divisor(step, multiple.abs() as u64))
        })?;
        Some((step.max(1), decimals))
    })
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
