//! Robust statistics of many examples' losses, which a few outliers cannot decide.

/// The share of ordinary examples that score below the threshold.
const ORDINARY: f64 = 0.99;
/// An ordinary loss lies at most this many times as far above the median as the 90th percentile does. For Gaussian
/// data the 99th lies under 3 times as far, so only outliers meet the cap.
const LONGEST_TAIL: f32 = 5.0;

/// The [`ORDINARY`] quantile, capped: of a hundred scores it is the highest, which one outlier would set.
pub(super) fn highest_ordinary(mut scores: Vec<f32>) -> f32 {
    let rank = (ORDINARY * scores.len() as f64) as usize;
    ranked(&mut scores, rank).min(cap(&mut scores, 0.0))
}

/// The mean of the losses, each capped. However alike most are, the cap is `least_tail` or more above their median.
pub(super) fn capped_mean(losses: &[f32], least_tail: f32) -> f64 {
    let cap = cap(&mut losses.to_vec(), least_tail);
    losses.iter().map(|loss| f64::from(loss.min(cap))).sum::<f64>() / losses.len() as f64
}

fn cap(losses: &mut [f32], least_tail: f32) -> f32 {
    let last = losses.len() - 1;
    let [median, ninetieth] = [5, 9].map(|tenths| ranked(losses, last * tenths / 10));
    median + least_tail.max(LONGEST_TAIL * (ninetieth - median))
}

fn ranked(losses: &mut [f32], rank: usize) -> f32 {
    *losses.select_nth_unstable_by(rank, f32::total_cmp).1
}
