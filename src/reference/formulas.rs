//! Each element's formula, then its derivative with respect to each argument in turn. Trailing ones that are never
//! trained are left out.

use std::f64::consts::TAU;

use super::Approx;
use crate::graph::Activation;

pub fn add(it: &[Approx]) -> Vec<Approx> {
    vec![it[0] + it[1], 1.into(), 1.into()]
}

pub fn subtract(it: &[Approx]) -> Vec<Approx> {
    vec![it[0] - it[1], 1.into(), (-1).into()]
}

pub fn square(it: &[Approx]) -> Vec<Approx> {
    vec![it[0] * it[0], it[0] * 2]
}

pub fn abs(it: &[Approx]) -> Vec<Approx> {
    vec![it[0].abs(), it[0].step() - (-it[0]).step()]
}

pub fn multiply(it: &[Approx]) -> Vec<Approx> {
    vec![it[0] * it[1], it[1], it[0]]
}

pub fn divide(it: &[Approx]) -> Vec<Approx> {
    vec![it[0] / it[1], Approx::from(1) / it[1], -(it[0] / it[1]) / it[1]]
}

pub fn sqrt(it: &[Approx]) -> Vec<Approx> {
    vec![it[0].sqrt(), Approx::from(0.5) / it[0].sqrt()]
}

pub fn exp(it: &[Approx]) -> Vec<Approx> {
    vec![it[0].exp(); 2]
}

pub fn log(it: &[Approx]) -> Vec<Approx> {
    vec![it[0].ln(), Approx::from(1) / it[0]]
}

pub fn activate(function: Activation, x: Approx) -> Vec<Approx> {
    let gate = sigmoid(x);
    match function {
        Activation::Relu => at_least(x, 0.0),
        Activation::LeakyRelu => vec![x.at_least(0.0) - (-x).at_least(0.0) * 0.01, x.step() * 0.99 + 0.01],
        Activation::Tanh => vec![x.tanh(), -x.tanh() * x.tanh() + 1],
        Activation::Sigmoid => vec![gate, gate * (-gate + 1)],
        Activation::Silu => vec![x * gate, gate + x * gate * (-gate + 1)],
    }
}

pub fn at_least(x: Approx, lowest: f64) -> Vec<Approx> {
    vec![x.at_least(lowest), (x - lowest).step()]
}

pub fn clamp_log_variance(it: &[Approx]) -> Vec<Approx> {
    vec![it[0].clamp(-30.0, 10.0), (it[0] + 30).step() * (-it[0] + 10).step()]
}

/// Of a mean, a log-variance and noise.
pub fn draw(it: &[Approx]) -> Vec<Approx> {
    let deviation = (it[1] * 0.5).exp() * it[2];
    vec![it[0] + deviation, 1.into(), deviation * 0.5]
}

/// Of a mean and a log-variance.
pub fn kl(it: &[Approx]) -> Vec<Approx> {
    vec![(it[0] * it[0] + it[1].exp() - it[1] - 1) * 0.5, it[0], (it[1].exp() - 1) * 0.5]
}

/// Of z, its log-variance and its noise.
pub fn log_ratio(it: &[Approx]) -> Vec<Approx> {
    vec![(it[0] * it[0] - it[2] * it[2] - it[1]) * 0.5, it[0], (-0.5).into()]
}

/// Of a logit and a target, which is NaN if missing.
pub fn bernoulli(it: &[Approx]) -> Vec<Approx> {
    let (logit, x) = (it[0], it[1]);
    unless_missing(x, vec![logit.at_least(0.0) - logit * x + ((-logit.abs()).exp() + 1).ln(), sigmoid(logit) - x])
}

/// Of a mean, a log-variance and a target, which is NaN if missing.
pub fn gaussian(it: &[Approx]) -> Vec<Approx> {
    let (error, precision) = (it[0] - it[2], (-it[1]).exp());
    let scaled = error * error * precision;
    let density = (scaled + it[1] + Approx::from(TAU).ln()) * 0.5;
    unless_missing(it[2], vec![density, error * precision, (-scaled + 1) * 0.5])
}

/// Of a stored value, a shift and a gain.
pub fn standardise(it: &[Approx]) -> Vec<Approx> {
    vec![(it[0] - it[1]) * it[2]]
}

/// Of a value that may be missing, and its stand-in.
pub fn fill(it: &[Approx]) -> Vec<Approx> {
    vec![it[usize::from(it[0].value.is_nan())]]
}

fn sigmoid(x: Approx) -> Approx {
    let small = (-x.abs()).exp();
    (if x.value > 0.0 { 1.into() } else { small }) / (small + 1)
}

fn unless_missing(x: Approx, results: Vec<Approx>) -> Vec<Approx> {
    if x.value.is_nan() { vec![0.into(); results.len()] } else { results }
}
