//! A chart as plain data, whatever its format and width will be.

use image::RgbImage;
use plotters::style::{RGBAColor, RGBColor};

use super::axis::Axis;

/// A titled chart or picture grid, ready to become [PNG](Self::png) or [SVG](Self::svg).
#[derive(Clone, Debug)]
pub struct Chart {
    pub(super) title: String,
    /// Sentences under the title.
    pub(super) notes: Vec<String>,
    pub(super) legend: Vec<(String, RGBColor)>,
    pub(super) panels: Vec<Panel>,
    /// The height of a panel's plotting area over its width.
    pub(super) aspect: f64,
}

impl Chart {
    pub(super) fn new(title: &str, note: impl Into<String>, aspect: f64) -> Self {
        Self { title: title.into(), notes: vec![note.into()], legend: Vec::new(), panels: Vec::new(), aspect }
    }

    /// Owns up to values that were moved to keep the rest readable.
    pub(super) fn note_outliers(&mut self, count: usize) {
        match count {
            0 => {}
            1 => self.notes.push("1 outlier is drawn at the edge.".into()),
            _ => self.notes.push(format!("{count} outliers are drawn at the edge.")),
        }
    }

    /// Says so if only some of the `total` things are shown.
    pub(super) fn note_shown(&mut self, shown: usize, total: usize, things: &str) {
        if shown < total {
            self.notes.push(format!("{shown} of {total} {things} are shown."));
        }
    }
}

/// A pair of axes and what is drawn between them.
#[derive(Clone, Debug)]
pub(super) struct Panel {
    /// Any number of lines.
    pub title: Vec<String>,
    pub x: Axis,
    pub y: Axis,
    pub primitives: Vec<Primitive>,
}

pub(super) type Point = (f64, f64);

#[derive(Clone, Debug)]
pub(super) enum Primitive {
    /// Broken wherever a point is not finite.
    Line(Vec<Point>, RGBColor),
    Dot {
        at: Point,
        radius: u32,
        colour: RGBAColor,
    },
    /// Rises from the bottom of the panel.
    Bar {
        left: f64,
        right: f64,
        top: f64,
        colour: RGBAColor,
    },
    /// Fills the panel, with its pixels kept sharp.
    Picture(RgbImage),
}
