//! Prints numbers as short as an f32, with more digits only where a column sits far from zero for its spread.

use crate::data::origin::SAMPLE;

/// How one column's numbers are printed.
#[derive(Clone, Copy)]
pub struct NumberFormat {
    /// An error this small is lost in the column's spread.
    tolerance: f64,
    /// The power of ten whose inverse is just below the tolerance.
    scale: f64,
}

impl NumberFormat {
    /// For a column that starts with these values.
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        const WIDEST_SPREAD: f64 = 100.0;
        let mut sample: Vec<f64> = values.filter(|value| value.is_finite()).take(SAMPLE).collect();
        sample.sort_by(f64::total_cmp);
        let trim = sample.len() / 4;
        let spread = sample.last().map_or(0.0, |_| sample[sample.len() - 1 - trim] - sample[trim]);
        let tolerance = 1e-5 * if spread > 0.0 { spread.min(WIDEST_SPREAD) } else { WIDEST_SPREAD };
        let mut scale = 1.0;
        while scale * tolerance < 1.0 && scale < 1e22 {
            scale *= 10.0;
        }
        Self { tolerance, scale }
    }

    pub fn print(self, value: f64, buffer: &mut ryu::Buffer) -> &str {
        let text = if value.abs() < 1e7 && (f64::from(value as f32) - value).abs() <= self.tolerance {
            buffer.format(value as f32 + 0.0)
        } else if (value * self.scale).abs() < 1e15 {
            buffer.format((value * self.scale).round() / self.scale)
        } else {
            buffer.format(value)
        };
        text.strip_suffix(".0").unwrap_or(text)
    }
}
