//! A mean of many examples' losses that a few outliers cannot decide.

/// An ordinary loss lies at most this many times as far above the median as the 90th percentile does. For Gaussian
/// data the 99th lies under 3 times as far, so only outliers meet the cap.
const LONGEST_TAIL: f32 = 5.0;

/// The mean of the losses, each capped. However alike most are, the cap is `least_tail` or more above their median.
pub(super) fn capped_mean(losses: &[f32], least_tail: f32) -> f64 {
    let (mut ranked, last) = (losses.to_vec(), losses.len() - 1);
    let [median, ninetieth] = [5, 9].map(|tenths| *ranked.select_nth_unstable_by(last * tenths / 10, f32::total_cmp).1);
    let cap = median + least_tail.max(LONGEST_TAIL * (ninetieth - median));
    losses.iter().map(|loss| f64::from(loss.min(cap))).sum::<f64>() / losses.len() as f64
}
