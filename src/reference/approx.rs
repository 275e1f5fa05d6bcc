//! f64 numbers that carry how far f32 arithmetic may stray from them. Every tolerance comes from here.

use std::ops::{Add, Div, Mul, Neg, Sub};

const ULP: f64 = f32::EPSILON as f64;
/// Whole numbers up to these are exact.
const EXACT_IN_F32: f64 = (1 << 24) as f64;
const EXACT_IN_F16: f64 = (1 << 11) as f64;

#[derive(Clone, Copy, Debug, Default)]
pub struct Approx {
    pub value: f64,
    error: f64,
}

impl<T: Into<f64>> From<T> for Approx {
    fn from(value: T) -> Self {
        Self { value: value.into(), error: 0.0 }
    }
}

impl Approx {
    /// A value whose error is known by other means.
    pub fn within(value: f64, error: f64) -> Self {
        Self { value, error }
    }

    /// Twice the estimate, because a product's inherited errors are taken as independent. Subnormals may flush.
    pub fn tolerance(self) -> f64 {
        2.0 * self.error + f64::from(f32::MIN_POSITIVE)
    }

    pub fn admits(self, got: f64) -> bool {
        (got - self.value).abs() <= self.tolerance()
    }

    /// As an operand of the matrix units, whose cast may round either way.
    pub fn through_f16(self) -> Self {
        let rounding = if self.is_whole(EXACT_IN_F16) { 0.0 } else { self.value.abs() / 1024.0 + 2f64.powi(-24) };
        Self { error: self.error + rounding, ..self }
    }

    /// Vulkan promises 3 + 2|x| ulp.
    pub fn exp(self) -> Self {
        let value = self.value.exp();
        Self { value, error: value * (self.error + (3.0 + 2.0 * self.value.abs()) * ULP) }
    }

    /// Vulkan promises 3 ulp, but only 2^-21 around 1.
    pub fn ln(self) -> Self {
        let value = self.value.ln();
        Self { value, error: self.error / self.value + (3.0 * ULP * value.abs()).max(4.0 * ULP) }
    }

    /// WGSL promises 1e-5.
    pub fn tanh(self) -> Self {
        let value = self.value.tanh();
        Self { value, error: self.error * (1.0 - value * value) + 1e-5 }
    }

    /// Vulkan takes it as the reciprocal of an inverse square root.
    pub fn sqrt(self) -> Self {
        let value = self.value.sqrt();
        Self { value, error: (self.value + self.error).sqrt() - value + 4.5 * ULP * value }
    }

    pub fn abs(self) -> Self {
        Self { value: self.value.abs(), ..self }
    }

    pub fn clamp(self, lowest: f64, highest: f64) -> Self {
        let value = self.value.clamp(lowest, highest);
        if (value - self.value).abs() > self.tolerance() { value.into() } else { Self { value, ..self } }
    }

    pub fn at_least(self, lowest: f64) -> Self {
        self.clamp(lowest, f64::INFINITY)
    }

    /// 1 if it is positive, else 0; either, where rounding may decide.
    pub fn step(self) -> Self {
        Self { value: f64::from(self.value > 0.0), error: f64::from(self.error > 0.0 && self.admits(0.0)) }
    }

    fn is_whole(self, limit: f64) -> bool {
        self.error == 0.0 && self.value.abs() <= limit && self.value == self.value as i32 as f64
    }

    fn rounded(value: f64, error: f64) -> Self {
        let unrounded = Self { value, error };
        if unrounded.is_whole(EXACT_IN_F32) { unrounded } else { Self { value, error: error + ULP * value.abs() } }
    }
}

impl<T: Into<Self>> Add<T> for Approx {
    type Output = Self;
    fn add(self, other: T) -> Self {
        let other = other.into();
        Self::rounded(self.value + other.value, self.error + other.error)
    }
}

impl<T: Into<Self>> Sub<T> for Approx {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        self.add(other.into().neg())
    }
}

impl<T: Into<Self>> Mul<T> for Approx {
    type Output = Self;
    fn mul(self, other: T) -> Self {
        let other = other.into();
        let inherited = self.error * (other.value.abs() + other.error) + other.error * self.value.abs();
        Self::rounded(self.value * other.value, inherited)
    }
}

impl<T: Into<Self>> Div<T> for Approx {
    type Output = Self;
    /// Vulkan promises 2.5 ulp.
    fn div(self, other: T) -> Self {
        let other = other.into();
        let value = self.value / other.value;
        Self { value, error: (self.error + other.error * value.abs()) / other.value.abs() + 2.5 * ULP * value.abs() }
    }
}

impl Neg for Approx {
    type Output = Self;
    fn neg(self) -> Self {
        Self { value: -self.value, ..self }
    }
}

/// A sum in an unknown order. Its rounding grows as the root of its length; small whole numbers add exactly.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    value: f64,
    magnitude: f64,
    terms: f64,
    inexact: bool,
    error: f64,
    independent_variance: f64,
}

impl Sum {
    pub fn of(terms: impl IntoIterator<Item = Approx>) -> Approx {
        let mut sum = Self::default();
        terms.into_iter().for_each(|term| sum.push(term));
        sum.total()
    }

    pub fn push(&mut self, term: Approx) {
        self.count(term);
        self.error += term.error;
    }

    /// Factors of mixed signs make the terms' errors cancel as independent ones do.
    pub fn push_product(&mut self, a: Approx, b: Approx) {
        let term = a * b;
        self.count(term);
        self.independent_variance += term.error * term.error;
    }

    pub fn total(&self) -> Approx {
        let exact = !self.inexact && self.magnitude <= EXACT_IN_F32;
        let rounding = if exact { 0.0 } else { ULP * (self.terms - 1.0).sqrt() * self.magnitude };
        Approx { value: self.value, error: self.error + self.independent_variance.sqrt() + rounding }
    }

    fn count(&mut self, term: Approx) {
        self.value += term.value;
        self.magnitude += term.value.abs();
        self.terms += 1.0;
        self.inexact |= !term.is_whole(EXACT_IN_F32);
    }
}

/// Merged pair by pair in an unknown order. Each merge rounds, and takes a logarithm near 1.
pub fn logsumexp(terms: &[Approx]) -> Approx {
    let most = terms.iter().map(|term| term.value).fold(f64::NEG_INFINITY, f64::max);
    let value = most + terms.iter().map(|term| (term.value - most).exp()).sum::<f64>().ln();
    let inherited: f64 = terms.iter().map(|term| (term.value - value).exp() * term.error).sum();
    Approx { value, error: inherited + (terms.len() as f64).sqrt() * ULP * (8.0 + value.abs()) }
}
