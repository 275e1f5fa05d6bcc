//! Calibrates a model's scores on examples that it trained on, and on examples that it did not.

use crate::data::Form;
use crate::model::{Calibration, Criteria, FALSE_ALARMS, Model};

/// Upper-tail probabilities. For each, a model stores the score that this share of ordinary examples exceed.
const SHARES: [f64; 17] =
    [0.999, 0.99, 0.9, 0.8, 0.65, 0.5, 0.35, 0.2, 0.1, 0.05, 0.02, FALSE_ALARMS, 5e-3, 2e-3, 1e-3, 1e-4, 1e-6];
/// The fewest training examples, and held-out ones, that say anything of the tail.
const FEWEST: [usize; 2] = [20, 4];
/// The highest scores, which are too few to take one by one.
const TAIL: usize = 10;
/// A score is an outlier's if it lies this many times as far above the 95th percentile as that lies above the median.
const OUTLIER_DISTANCE: f64 = 10.0;
/// Many rows may share a quantile's very score, and another device's rounding must not flag them all.
const MARGIN: f64 = 1e-3;
/// Taken off the second criterion where there are no clusters. It then knows little, so it decides only where it is clear.
const HANDICAP: f32 = 0.3;
/// A mixed model of fewer training rows fits them far better than new ones, and holds too few out to tell by how much. So
/// its first criterion has a handicap, and all its rows set the threshold together.
const TINY_TABLE: usize = 90;
const OVERFITTING_HANDICAP: f32 = 1.5;
/// Criteria are logarithms, so a smaller spread than this would make much of nothing.
const LEAST_SPREAD: f32 = 0.1;

/// Training examples score too well, and held-out ones may be few. So each quantile is the higher of the two estimates.
pub(super) fn calibrate(model: &mut Model, training: &[Criteria], held_out: Option<&[Criteria]>) {
    let of_table = matches!(model.form(), Form::Table { .. });
    let is_tiny = model.card.completion.is_some() && training.len() < TINY_TABLE;
    let standard = |index: usize| {
        let values = distinct(&sorted(training.iter().map(|criteria| criteria[index])));
        let spread = ((quantile(&values, 0.9) - quantile(&values, 0.1)) as f32).max(LEAST_SPREAD);
        let handicap = match index {
            0 if is_tiny => OVERFITTING_HANDICAP,
            1 if model.card.clusters.count == 0 => HANDICAP,
            _ => 0.0,
        };
        [(quantile(&values, 0.5) as f32 + handicap * spread).min(f32::MAX), spread]
    };
    let standards = (0..training[0].len()).filter(|_| of_table).map(standard).collect();
    let mut calibration = Calibration { standards, quantiles: vec![] };

    let sets = [Some(training), held_out].into_iter().flatten();
    let mut sets = Vec::from_iter(sets.map(|set| sorted(set.iter().map(|&criteria| calibration.score(criteria)))));
    if sets.iter().zip(FEWEST).all(|(scores, fewest)| scores.len() >= fewest) {
        if is_tiny {
            sets = vec![sorted(sets.concat().into_iter().map(|score| score as f32))];
        }
        let fence = sets.iter().map(|scores| outlier_fence(scores)).fold(f64::MIN, f64::max);
        sets.iter_mut().for_each(|scores| scores.retain(|&score| score <= fence));
        let highest = |share| sets.iter().map(|scores| passed_by(scores, share)).fold(f64::MIN, f64::max);
        calibration.quantiles = SHARES.map(|share| (share, ((highest(share) + MARGIN) as f32).min(f32::MAX))).into();
    }
    (model.card.threshold, model.card.calibration) = (calibration.threshold(FALSE_ALARMS), calibration);
}

/// The score that a new example exceeds with this chance. It exceeds the kth highest of n with a chance of k / (n + 1).
fn passed_by(scores: &[f64], chance: f64) -> f64 {
    let (last, places) = (scores.len() - 1, (scores.len() + 1) as f64);
    let tail = TAIL.min(last);
    let share_of_tail = chance * places / (tail + 1) as f64;
    if share_of_tail >= 1.0 || tail == 0 {
        return at_rank(scores, (1.0 - chance) * places - 1.0);
    }
    // The tail is taken as exponential. Lomax's quantile allows for a rate that rests on few scores.
    let start = scores[last - tail];
    let excess: f64 = scores[last - tail..].iter().map(|score| score - start).sum();
    let fitted = start + excess * (share_of_tail.powf(-1.0 / tail as f64) - 1.0);
    // That is steady but too high for a short tail, and the scores themselves are right but noisy, as far as they go.
    let observed = at_rank(scores, (1.0 - chance) * places - 1.0);
    if chance * places >= 1.0 { fitted.midpoint(observed) } else { fitted.max(fitted.midpoint(observed)) }
}

/// A lone highest score never sets it, however few there are, and one that many examples share is within it.
fn outlier_fence(scores: &[f64]) -> f64 {
    let values = distinct(scores);
    let high = at_rank(&values, (0.95 * (values.len() - 1) as f64).floor());
    (high + OUTLIER_DISTANCE * (high - quantile(&values, 0.5)).max(0.0)).max(quantile(scores, 0.97))
}

/// Repeats count once, or the rows of an idle machine would make all others look like outliers.
fn distinct(sorted: &[f64]) -> Vec<f64> {
    let mut values = sorted.to_vec();
    values.dedup();
    values
}

fn sorted(values: impl Iterator<Item = f32>) -> Vec<f64> {
    let mut values = Vec::from_iter(values.map(f64::from));
    values.sort_by(f64::total_cmp);
    values
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[(share * (sorted.len() - 1) as f64) as usize]
}

fn at_rank(sorted: &[f64], rank: f64) -> f64 {
    let rank = rank.clamp(0.0, (sorted.len() - 1) as f64);
    let [below, above] = [rank.floor(), rank.ceil()].map(|rank| sorted[rank as usize]);
    below + rank.fract() * (above - below)
}
