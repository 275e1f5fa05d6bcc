//! Keeps later pictures on the scale of the training pictures.

use crate::data::conventions::{White, usual_range};
use crate::data::{Conventions, DataError, Dataset, Result, Values};

/// Pictures that are this many times too bright are on another scale, and no anomalies.
const OTHER_SCALE: f32 = 16.0;
/// One wild picture of two is an anomaly.
const JUST_UNDER_HALF: f32 = 0.499;

/// Whether picture files of integers up to `white` must keep their stored values, in place of 0 to 1.
pub fn keeps_stored_values(trained: &Conventions, white: f32, signed: bool) -> Result<bool> {
    let lowest = if signed { -1.0 } else { 0.0 };
    // Resizing and noise overshoot a little.
    let fits = |[low, high]: [f32; 2], white: f32| low > (lowest - 0.5) * white && high < 1.5 * white;
    let least_high = if white > 255.0 { 1.5 * 255.0 } else { 127.0 };
    match trained.pixel_range {
        _ if trained.white != Some(White::Unscaled) => Ok(false),
        Some(range) if fits(range, 1.0) => Ok(false),
        Some(range @ [low, high]) if high > least_high && high < 1.1 * white && low < white && fits(range, white) => {
            Ok(true)
        }
        range => Err(DataError::OtherScale { found: format!("files of 0 to {white}"), trained: shown(range) }),
    }
}

/// Fails if most of the pictures are far from the training pictures' range.
pub fn check(later: &Dataset, trained: &Conventions) -> Result<()> {
    let range = match trained.white {
        Some(White::Unscaled) => trained.pixel_range,
        white => white.map(|_| [0.0, 1.0]),
    };
    let (Some([low, high]), Values::Floats(pixels)) = (range, later.values()) else { return Ok(()) };
    let found @ [least, most] = usual_range(pixels, later.form().features(), JUST_UNDER_HALF);
    let too_large = most.max(-least) > OTHER_SCALE * high.max(-low).max(1.0);
    // A few pictures may lie within 0 to 1 on a scale of -1 to 1, but not many.
    let on_unit = later.conventions.white == Some(White::One) && most > 0.0;
    if too_large || (on_unit && (high > OTHER_SCALE || (low < -0.5 && later.len() >= 16))) {
        return Err(DataError::OtherScale {
            found: format!("values of {}", shown(Some(found))),
            trained: shown(range),
        });
    }
    Ok(())
}

fn shown(range: Option<[f32; 2]>) -> String {
    let short = |value: f32| (value * 100.0).round() / 100.0;
    range.map_or("another range".into(), |[low, high]| format!("{} to {}", short(low), short(high)))
}
