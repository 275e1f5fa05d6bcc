//! The types of options: how each is written as text, and the ranges that they may have.

use std::fmt::Display;

use strum::{EnumMessage, VariantArray};

use super::{Likelihood, LrScaling, ModelKind, Scaling, Submodule, Variance, VarianceUpdate};
use crate::kernels::{Activation, Precision};

/// The most layers in a list.
const MAX_LAYERS: usize = 32;
/// The widest layer, and the longest code.
const MAX_WIDTH: usize = 1 << 16;
/// Far from overflow in f32.
const LARGEST: f64 = 1e30;

/// What is wrong with a value, if anything.
type Verdict<T = ()> = Result<T, String>;

pub(super) trait OptionValue: Sized {
    fn parse(text: &str) -> Verdict<Self>;

    fn text(&self) -> String;

    /// Each word that it may be, with its meaning, if it is one of a few.
    fn choices() -> Vec<(String, &'static str)> {
        Vec::new()
    }
}

macro_rules! parsed_by_std {
    ($($type:ty => $wanted:literal),*) => {$(
        impl OptionValue for $type {
            fn parse(text: &str) -> Verdict<Self> {
                text.parse().map_err(|_| format!("must be {}", $wanted))
            }

            fn text(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

parsed_by_std!(usize => "a whole number", u64 => "a whole number", f64 => "a number", bool => "true or false");

macro_rules! words {
    ($($type:ty),*) => {$(
        impl OptionValue for $type {
            fn parse(text: &str) -> Verdict<Self> {
                let known = || Vec::from_iter(Self::VARIANTS.iter().map(Self::text)).join(", ");
                let found = Self::VARIANTS.iter().find(|it| it.text() == text);
                found.copied().ok_or_else(|| format!("must be one of {}", known()))
            }

            fn text(&self) -> String {
                self.to_string()
            }

            fn choices() -> Vec<(String, &'static str)> {
                Self::VARIANTS.iter().map(|it| (it.text(), it.get_documentation().unwrap_or_default())).collect()
            }
        }
    )*};
}

words!(Activation, Submodule, Likelihood, LrScaling, ModelKind, Precision, Scaling, VarianceUpdate);

impl OptionValue for Vec<usize> {
    fn parse(text: &str) -> Verdict<Self> {
        let widths = text.split(',').filter(|_| text != "none").map(|width| width.trim().parse());
        widths.collect::<Result<_, _>>().map_err(|_| "must be widths such as 400,200, or none".into())
    }

    fn text(&self) -> String {
        if self.is_empty() { "none".into() } else { Vec::from_iter(self.iter().map(usize::to_string)).join(",") }
    }
}

impl OptionValue for Variance {
    fn parse(text: &str) -> Verdict<Self> {
        match text {
            "learned" => Ok(Self::Learned),
            _ => text.parse().map(Self::Fixed).map_err(|_| "must be a number, or learned".into()),
        }
    }

    fn text(&self) -> String {
        if let Self::Fixed(variance) = self { variance.to_string() } else { "learned".into() }
    }
}

fn verdict(holds: bool, wanted: impl Display) -> Verdict {
    if holds { Ok(()) } else { Err(format!("must be {wanted}")) }
}

pub(super) fn any<T>(_: &T) -> Verdict {
    Ok(())
}

pub(super) fn count<const MOST: usize>(count: &usize) -> Verdict {
    verdict((1..=MOST).contains(count), format_args!("from 1 to {MOST}"))
}

pub(super) fn width(width: &usize) -> Verdict {
    count::<MAX_WIDTH>(width)
}

pub(super) fn widths(widths: &[usize]) -> Verdict {
    if widths.len() > MAX_LAYERS {
        return Err(format!("may have at most {MAX_LAYERS} layers"));
    }
    widths.iter().try_for_each(width)
}

/// More than any run takes, and far from overflow.
pub(super) fn steps(steps: &u64) -> Verdict {
    verdict(*steps < 1 << 53, "below 2^53")
}

pub(super) fn positive(value: &f64) -> Verdict {
    verdict((1e-30..=LARGEST).contains(value), "above 0, and at most 1e30")
}

pub(super) fn non_negative(value: &f64) -> Verdict {
    verdict((0.0..=LARGEST).contains(value), "0 or more, and at most 1e30")
}

pub(super) fn below_one(value: &f64) -> Verdict {
    verdict((0.0..1.0).contains(value), "from 0 to below 1")
}

pub(super) fn variance(variance: &Variance) -> Verdict {
    if let Variance::Fixed(value) = variance { positive(value) } else { Ok(()) }
}
