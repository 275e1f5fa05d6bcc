//! Times work until the clocks can be trusted.

use crate::model::Result;

/// A measurement repeats its work until that lasts this many seconds, so that the clocks' grain does not show.
pub(super) const LEAST_SECONDS: f64 = 0.02;
const ROUNDS: usize = 5;

/// The median seconds of one repeat. `time` gives that for so many repeats in a row.
pub(super) fn median_seconds(
    least_seconds: f64,
    most_repeats: usize,
    mut time: impl FnMut(usize) -> Result<f64>,
) -> Result<f64> {
    // Some drivers compile a shader only when it first runs.
    time(1)?;
    let (mut repeats, mut seconds) = (1, time(1)?);
    while seconds * (repeats as f64) < least_seconds / 2.0 && repeats < most_repeats {
        repeats = ((least_seconds / seconds) as usize).clamp(2 * repeats, 32 * repeats).min(most_repeats);
        seconds = time(repeats)?;
    }
    let mut rounds = (0..ROUNDS).map(|_| time(repeats)).collect::<Result<Vec<_>>>()?;
    rounds.sort_by(f64::total_cmp);
    Ok(rounds[ROUNDS / 2])
}
