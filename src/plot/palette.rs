//! The colours of every chart.

use plotters::style::RGBColor;

pub(super) const INK: RGBColor = RGBColor(28, 35, 48);
pub(super) const MUTED: RGBColor = RGBColor(91, 101, 117);
pub(super) const GREY: RGBColor = RGBColor(176, 183, 194);
pub(super) const GRID: RGBColor = RGBColor(233, 236, 241);
pub(super) const BLUE: RGBColor = RGBColor(31, 119, 180);
pub(super) const ORANGE: RGBColor = RGBColor(255, 127, 14);
pub(super) const RED: RGBColor = RGBColor(214, 39, 40);

pub(super) const STRONG: usize = colorous::CATEGORY10.len();
/// How many series [`series`] can tell apart.
pub(super) const SERIES: usize = 2 * STRONG;

/// Ten strong colours, then the same ten paler.
pub(super) fn series(index: usize) -> RGBColor {
    let strong = colorous::CATEGORY10[index % STRONG].as_array();
    let [r, g, b] = if index < STRONG { strong } else { strong.map(|channel| channel / 2 + 128) };
    RGBColor(r, g, b)
}

/// The colour of a heat map, from 0 to 1.
pub(super) fn heat(level: f64) -> RGBColor {
    let (r, g, b) = colorous::VIRIDIS.eval_continuous(level).as_tuple();
    RGBColor(r, g, b)
}
