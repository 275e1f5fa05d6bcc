//! Lays a chart out for a width, and draws it as PNG or SVG.
//!
//! Lengths are in dots: a pixel of the PNG, and half a CSS pixel, because plotters rounds to whole coordinates.

use std::ops::Range;

use image::RgbImage;
use image::imageops::{FilterType, replace, resize};
use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::register_font;

use super::axis::{Axis, Span};
use super::chart::{Chart, Panel, Point, Primitive};
use super::error::PlotError;
use super::examples::{png_bytes, png_url};
use super::palette::{GREY, GRID, INK, MUTED};
use super::text::shorten;

/// The width of a chart on its own, or on a desktop's page.
pub(super) const WIDE: i32 = 1840;
/// The width of a chart on a phone's page.
pub(super) const NARROW: i32 = 740;

/// The embedded font's name, and the list that an SVG offers its viewer. Verdana has much the same widths.
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
const TITLE: i32 = 44;
const TEXT: i32 = 29;
const SMALL: i32 = 26;
const LINE: i32 = 38;
const MARGIN: i32 = 28;
/// Room for the ticks and the label under a panel.
const FOOT: i32 = 84;
const LEAST_PANEL_WIDTH: i32 = 560;
const GREATEST_PLOT_HEIGHT: f64 = 1500.0;

impl Chart {
    /// The bytes of a PNG file, 1,840 pixels wide.
    pub fn png(&self) -> Result<Vec<u8>, PlotError> {
        let page = PageLayout::new(self, WIDE)?;
        let mut canvas = RgbImage::new(page.size.0, page.size.1);
        let pictures = page.draw(BitMapBackend::with_buffer(&mut canvas, page.size))?;
        for Placed { picture, x, y } in pictures {
            let enlarged = resize(picture, x.len() as u32, y.len() as u32, FilterType::Nearest);
            replace(&mut canvas, &enlarged, x.start.into(), y.start.into());
        }
        png_bytes(&canvas)
    }

    /// An SVG document that refers to no other file.
    pub fn svg(&self) -> Result<String, PlotError> {
        self.svg_of_width(WIDE)
    }

    pub(super) fn svg_of_width(&self, width: i32) -> Result<String, PlotError> {
        let page = PageLayout::new(self, width)?;
        let mut body = String::new();
        for Placed { picture, x, y } in page.draw(SVGBackend::with_string(&mut body, page.size))? {
            let place = format!(r#"x="{}" y="{}" width="{}" height="{}""#, x.start, y.start, x.len(), y.len());
            let sharp = r#"preserveAspectRatio="none" style="image-rendering:pixelated""#;
            body += &format!("<image {place} {sharp} href=\"{}\"/>\n", png_url(picture)?);
        }
        let (width, height) = page.size;
        let size = format!(r#"width="{}" height="{}" viewBox="0 0 {width} {height}""#, width / 2, height / 2);
        Ok(format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {size}>\n{body}</svg>\n"))
    }
}

/// A picture and the dots it covers. Plotters can neither stretch one nor, by itself, put one in an SVG.
struct Placed<'a> {
    picture: &'a RgbImage,
    x: Range<i32>,
    y: Range<i32>,
}

/// Where everything stands.
struct PageLayout<'a> {
    chart: &'a Chart,
    size: (u32, u32),
    texts: Vec<(String, TextStyle<'static>, (i32, i32))>,
    swatches: Vec<(RGBColor, (i32, i32))>,
    /// The top left corner of each panel's axes, labels included.
    corners: Vec<(i32, i32)>,
    /// Room for the ticks and the label left of a panel.
    gutter: i32,
    plot: (i32, i32),
}

impl<'a> PageLayout<'a> {
    fn new(chart: &'a Chart, width: i32) -> Result<Self, PlotError> {
        register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
            .map_err(|_| PlotError::render("the embedded font is unreadable"))?;
        let mut page =
            Self { chart, size: (0, 0), texts: vec![], swatches: vec![], corners: vec![], gutter: 0, plot: (0, 0) };
        let inner_width = width - 2 * MARGIN;
        let top = page.place_heading(inner_width)?;
        let bottom = page.place_panels(inner_width, top)?;
        page.size = (width as u32, bottom as u32);
        Ok(page)
    }

    /// Places the title, the notes and the legend, and returns where they end.
    fn place_heading(&mut self, width: i32) -> Result<i32, PlotError> {
        self.texts.push((self.chart.title.clone(), font(TITLE, INK), (MARGIN, MARGIN)));
        let mut y = MARGIN + TITLE + 12;
        for line in textwrap::wrap(&self.chart.notes.join(" "), (width / 14) as usize) {
            self.texts.push((line.into(), font(TEXT, MUTED), (MARGIN, y)));
            y += LINE;
        }
        let mut x = width;
        for (name, colour) in &self.chart.legend {
            let name = shorten(name, 28);
            let entry_width = 32 + text_width(&name, TEXT)?;
            if x + entry_width > width {
                (x, y) = (0, y + LINE + 6);
            }
            self.swatches.push((*colour, (MARGIN + x, y - TEXT)));
            self.texts.push((name, font(TEXT, INK), (MARGIN + x + 32, y - TEXT)));
            x += entry_width + 32;
        }
        Ok(y + MARGIN)
    }

    /// Places the panels in as many columns as fit, and returns where they end.
    fn place_panels(&mut self, width: i32, mut top: i32) -> Result<i32, PlotError> {
        let Chart { panels, aspect, .. } = self.chart;
        let fitting = (width / LEAST_PANEL_WIDTH) as usize;
        let across = panels.len().div_ceil(panels.len().div_ceil(fitting));
        let panel_width = width / across as i32;
        let fit = |gutter: i32| {
            let plot_width = f64::from(panel_width - gutter - MARGIN).min(GREATEST_PLOT_HEIGHT / aspect).max(1.0);
            (plot_width as i32, (plot_width * aspect).max(1.0) as i32)
        };
        let is_picture = panels
            .iter()
            .flat_map(|panel| &panel.primitives)
            .any(|primitive| matches!(primitive, Primitive::Picture(_)));
        let least_height = if is_picture { 0 } else { 300 };
        let height = |gutter| fit(gutter).1.max(least_height);
        // The gutter sets the height, which sets the ticks, which set the gutter: a second pass settles it.
        for _ in 0..2 {
            let plot_height = height(self.gutter);
            for (_, label) in panels.iter().flat_map(|panel| Scale::vertical(&panel.y, plot_height).ticks) {
                self.gutter = self.gutter.max(text_width(&label, SMALL)? + 60);
            }
        }
        self.plot = (fit(self.gutter).0, height(self.gutter));
        let indent = MARGIN + (panel_width - self.gutter - MARGIN - self.plot.0) / 2;
        let title_height = LINE * panels.iter().map(|panel| panel.title.len() as i32).max().unwrap_or(0);
        for row in panels.chunks(across) {
            for (panel, left) in row.iter().zip((indent..).step_by(panel_width as usize)) {
                for (line, y) in panel.title.iter().zip((top..).step_by(LINE as usize)) {
                    let line = shorten(line, (self.plot.0 / 14) as usize);
                    self.texts.push((line, font(TEXT, INK), (left + self.gutter, y)));
                }
                self.corners.push((left, top + title_height));
            }
            top += title_height + self.plot.1 + FOOT + MARGIN;
        }
        Ok(top)
    }

    /// Draws all but the pictures, and says where those go.
    fn draw<B: DrawingBackend<ErrorType: 'static>>(&self, backend: B) -> Result<Vec<Placed<'a>>, PlotError> {
        let root = backend.into_drawing_area();
        root.fill(&WHITE).map_err(PlotError::render)?;
        for (text, style, place) in &self.texts {
            root.draw_text(text, style, *place).map_err(PlotError::render)?;
        }
        for &(colour, (x, y)) in &self.swatches {
            root.draw(&Rectangle::new([(x, y - 2), (x + 22, y + 20)], colour.filled())).map_err(PlotError::render)?;
        }
        let mut pictures = Vec::new();
        for (panel, &corner) in self.chart.panels.iter().zip(&self.corners) {
            let area = root.clone().shrink(corner, (self.gutter + self.plot.0, self.plot.1 + FOOT));
            pictures.extend(self.draw_panel(panel, &area).map_err(PlotError::render)?);
        }
        root.present().map_err(PlotError::render)?;
        Ok(pictures)
    }

    fn draw_panel<B: DrawingBackend>(
        &self,
        panel: &'a Panel,
        area: &DrawingArea<B, Shift>,
    ) -> Result<Option<Placed<'a>>, DrawingAreaErrorKind<B::ErrorType>> {
        let (x, y) = (Scale::horizontal(&panel.x, self.plot.0), Scale::vertical(&panel.y, self.plot.1));
        let mut axes = ChartBuilder::on(area)
            .x_label_area_size(FOOT)
            .y_label_area_size(self.gutter)
            .build_cartesian_2d(x.clone(), y.clone())?;
        axes.configure_mesh()
            .x_desc(&panel.x.label)
            .y_desc(&panel.y.label)
            .x_label_formatter(&|place| x.label(*place))
            .y_label_formatter(&|place| y.label(*place))
            .label_style(font(SMALL, MUTED))
            .axis_desc_style(font(SMALL, MUTED))
            .axis_style(GREY.stroke_width(2))
            .bold_line_style(GRID.stroke_width(2))
            .light_line_style(TRANSPARENT)
            .set_all_tick_mark_size(7)
            .draw()?;
        let plot = axes.plotting_area();
        let inside = |(across, up): Point| (x.span.clamp(across), y.span.clamp(up));
        let is_finite = |point: &Point| point.0.is_finite() && point.1.is_finite();
        let mut placed = None;
        for primitive in &panel.primitives {
            match *primitive {
                Primitive::Line(ref points, colour) => {
                    for run in points.split(|point| !is_finite(point)) {
                        // A segment at a time, because plotters' joints grow spikes on a noisy curve.
                        for ends in run.windows(2) {
                            plot.draw(&PathElement::new([inside(ends[0]), inside(ends[1])], colour.stroke_width(4)))?;
                        }
                        if let [lone] = *run {
                            plot.draw(&Circle::new(inside(lone), 7, colour.filled()))?;
                        }
                    }
                }
                Primitive::Dot { at, radius, colour } => {
                    plot.draw(&Circle::new(inside(at), radius, colour.filled()))?
                }
                Primitive::Bar { left, right, top, colour } => {
                    plot.draw(&Rectangle::new([inside((left, top)), inside((right, y.span.low))], colour.filled()))?;
                }
                Primitive::Picture(ref picture) => {
                    let (x, y) = plot.get_pixel_range();
                    placed = Some(Placed { picture, x, y });
                }
            }
        }
        Ok(placed)
    }
}

fn font(size: i32, colour: RGBColor) -> TextStyle<'static> {
    (FONT, size).into_font().color(&colour)
}

fn text_width(text: &str, size: i32) -> Result<i32, PlotError> {
    Ok(font(size, INK).font.box_size(text).map_err(PlotError::render)?.0 as i32)
}

/// An axis with its ticks chosen, as plotters wants it.
#[derive(Clone)]
struct Scale {
    span: Span,
    ticks: Vec<(f64, String)>,
}

impl Scale {
    fn horizontal(axis: &Axis, length: i32) -> Self {
        let longest = axis.ticks(16).iter().map(|(_, label)| label.chars().count()).max().unwrap_or(1);
        let room = length as usize / (longest * 13 + 20).max(56);
        Self { span: axis.span, ticks: axis.ticks(room) }
    }

    fn vertical(axis: &Axis, length: i32) -> Self {
        Self { span: axis.span, ticks: axis.ticks(length as usize / 32) }
    }

    fn label(&self, place: f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == place).map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

impl Ranged for Scale {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(value, limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.span.low..self.span.high
    }
}
