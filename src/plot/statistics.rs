//! The few statistics that charts need.

/// NaN if there are no values.
pub(super) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}

/// The mean and the population variance.
pub(super) fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count)
}

/// The least and the greatest, or NaN if any value is.
pub(super) fn min_and_max(values: &[f64]) -> [f64; 2] {
    let has_nan = values.iter().any(|value| value.is_nan());
    [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).filter(|_| !has_nan).unwrap_or(f64::NAN))
}

/// The quantile of N(0, 1), for a probability of 0.001 to 0.999, by Newton's method.
pub(super) fn normal_quantile(probability: f64) -> f64 {
    (0..20).fold(0.0, |x: f64, _| {
        let density = (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt();
        // The distribution function is 1/2 + density * (x + x^3/3 + x^5/(3*5) + ...).
        let series = (1..60).rev().fold(x, |tail, n| x + tail * x * x / f64::from(2 * n + 1));
        x - series + (probability - 0.5) / density
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn normal_quantiles_match_the_tables() {
        for (probability, quantile) in [(0.5, 0.0), (0.975, 1.959_963_984_540_054), (0.001, -3.090_232_306_167_813)] {
            assert!((super::normal_quantile(probability) - quantile).abs() < 1e-11);
        }
    }
}
