//! Walks through the latent space: which codes to decode, and how to show what comes back.

use image::{Rgb, RgbImage};
use plotters::style::Color;

use super::axis::{Axis, Span};
use super::chart::{Chart, Panel, Primitive};
use super::error::{PlotError, count_rows, expect_count};
use super::examples::{COLUMNS_SHOWN, Pictures, Table};
use super::kl::largest_first;
use super::palette;
use super::statistics::{mean_and_variance, min_and_max, normal_quantile};
use super::text::{latent_name, number, shorten};

/// Odd, so that the middle step is the prior's centre, or a path's.
const STEPS: usize = 11;
const MANIFOLD_STEPS: usize = 15;
/// As many rows as there are strong colours for a table's lines.
const ROWS_SHOWN: usize = palette::STRONG;
/// A larger grid is shrunk smoothly, to a size that a chart only enlarges.
const GRID_SIDE: u32 = 1400;

/// One latent's prior, as a normal distribution, and how much the latent matters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latent {
    /// The mean: 0 for a VAE.
    pub mean: f64,
    /// The standard deviation: 1 for a VAE.
    pub std: f64,
    /// Ranks the latents, the highest first: the mean KL for a VAE.
    pub information: f64,
}

impl Latent {
    /// Fits each latent to codes and ranks it by its variance, for a model whose prior is not N(0, I).
    pub fn fit(codes: &[f32], latents: usize) -> Result<Vec<Self>, PlotError> {
        count_rows("codes", codes, latents)?;
        let fit = |index| {
            let values = || codes.chunks(latents).map(move |code| f64::from(code[index])).filter(|z| z.is_finite());
            let usual = Span::without_outliers(values());
            let kept: Vec<f64> = values().filter(|&z| usual.contains(z)).collect();
            count_rows("finite codes", &kept, 1)?;
            let (mean, variance) = mean_and_variance(&kept);
            Ok(Self { mean, std: variance.sqrt(), information: variance })
        };
        (0..latents).map(fit).collect()
    }

    fn at(&self, deviations: f64) -> f32 {
        (self.mean + self.std * deviations) as f32
    }
}

/// A grid of codes. Decode [`codes`](Self::codes), then hand the result to [`pictures`](Self::pictures) or
/// [`table`](Self::table).
#[derive(Clone, Debug)]
pub struct Sweep {
    codes: Vec<f32>,
    /// The title and the notes.
    heading: Chart,
    step_label: String,
    steps: Vec<f64>,
    row_label: String,
    /// From the top down.
    rows: Vec<String>,
    /// Whether the rows are steps along a second latent, and not walks of their own.
    is_surface: bool,
}

impl Sweep {
    /// The two most informative latents over the prior's quantiles, with the others at their centres.
    pub fn manifold(latents: &[Latent]) -> Result<Self, PlotError> {
        let ranked = rank(latents)?;
        let mut plane = ranked[..latents.len().min(2)].to_vec();
        plane.sort_unstable();
        let (across, up) = (plane[0], plane.get(1).copied());
        let quantile = |step| normal_quantile((step as f64 + 0.5) / MANIFOLD_STEPS as f64);
        let steps: Vec<f64> = (0..MANIFOLD_STEPS).map(quantile).collect();
        let heights = if up.is_some() { steps.iter().rev().copied().collect() } else { vec![0.0] };
        let mut codes = Vec::new();
        for &height in &heights {
            for &step in &steps {
                let deviations = |index| {
                    if index == across {
                        step
                    } else if Some(index) == up {
                        height
                    } else {
                        0.0
                    }
                };
                codes.extend(latents.iter().enumerate().map(|(index, latent)| latent.at(deviations(index))));
            }
        }
        let note = "Decoded at evenly spaced quantiles of the prior, marked in standard deviations.";
        let mut heading = Chart::new("Manifold", note, 0.7);
        heading.notes.extend((latents.len() > 2).then(|| "Only the two most informative latents move.".into()));
        Ok(Self {
            codes,
            heading,
            step_label: latent_name(across),
            steps,
            row_label: up.map(latent_name).unwrap_or_default(),
            rows: heights.into_iter().map(|height| up.map(|_| step_name(height)).unwrap_or_default()).collect(),
            is_surface: up.is_some(),
        })
    }

    /// A row for each of the ten most informative latents, which moves alone from -2.5 to 2.5 standard deviations.
    /// The others stay at the code `around`, or else at their centres.
    pub fn traversal(latents: &[Latent], around: Option<&[f32]>) -> Result<Self, PlotError> {
        let mut moved = rank(latents)?;
        moved.truncate(ROWS_SHOWN);
        let start = around.map_or_else(|| latents.iter().map(|latent| latent.at(0.0)).collect(), <[f32]>::to_vec);
        expect_count("values in the code", latents.len(), start.len())?;
        let steps: Vec<f64> = ndarray::linspace(-2.5, 2.5, STEPS).collect();
        let mut codes = Vec::new();
        for &index in &moved {
            for &step in &steps {
                let mut code = start.clone();
                code[index] = latents[index].at(step);
                codes.extend(code);
            }
        }
        let mut heading = Chart::new("Traversal", "Each latent moved alone, most informative first.", 0.7);
        heading.note_shown(moved.len(), latents.len(), "latents");
        let rows = moved.into_iter().map(latent_name).collect();
        let step_label = "standard deviations".into();
        Ok(Self { codes, heading, step_label, steps, row_label: "latent".into(), rows, is_surface: false })
    }

    /// Straight paths from the first code in `ends` to the second, the third to the fourth, and so on, up to ten
    /// paths. `names` names the example behind each code, in up to 8 characters: a class or a row number suits.
    pub fn interpolation(ends: &[f32], latents: usize, names: &[String]) -> Result<Self, PlotError> {
        let pair_length = latents.saturating_mul(2);
        let paths = count_rows("pairs of codes", ends, pair_length)?;
        expect_count("names", 2 * paths, names.len())?;
        let steps: Vec<f64> = ndarray::linspace(0.0, 1.0, STEPS).collect();
        let mut codes = Vec::new();
        for (from, to) in ends.chunks(pair_length).take(ROWS_SHOWN).map(|pair| pair.split_at(latents)) {
            for share in steps.iter().map(|&step| step as f32) {
                codes.extend(from.iter().zip(to).map(|(from, to)| from * (1.0 - share) + to * share));
            }
        }
        let name = |pair: &[String]| format!("{} → {}", shorten(&pair[0], 8), shorten(&pair[1], 8));
        let rows: Vec<_> = names.chunks(2).take(ROWS_SHOWN).map(name).collect();
        let note = "Decoded along straight paths between the codes of two real examples.";
        let mut heading = Chart::new("Interpolation", note, 0.7);
        heading.note_shown(rows.len(), paths, "paths");
        let step_label = "share of the way".into();
        Ok(Self { codes, heading, step_label, steps, row_label: String::new(), rows, is_surface: false })
    }

    /// The codes to decode, one after another.
    pub fn codes(&self) -> &[f32] {
        &self.codes
    }

    /// The decoded pictures as a labelled grid.
    pub fn pictures(&self, decoded: Pictures) -> Result<Chart, PlotError> {
        expect_count("decoded pictures", self.rows.len() * self.steps.len(), decoded.count()?)?;
        let grid = decoded.grid(self.steps.len(), GRID_SIDE);
        let aspect = f64::from(grid.height()) / f64::from(grid.width());
        Ok(Chart { aspect, panels: vec![self.picture_panel(Vec::new(), grid)], ..self.heading.clone() })
    }

    /// The decoded rows, with a panel for each of the first 24 columns: a heat map over a manifold's plane, or else
    /// a line for each latent or path.
    pub fn table(&self, decoded: Table) -> Result<Chart, PlotError> {
        expect_count("decoded rows", self.rows.len() * self.steps.len(), decoded.count()?)?;
        let mut chart = self.heading.clone();
        for (index, name) in decoded.columns.iter().enumerate().take(COLUMNS_SHOWN) {
            let column = decoded.column(index);
            chart.panels.push(if self.is_surface { self.heat_map(name, &column) } else { self.lines(name, &column) });
        }
        chart.note_shown(chart.panels.len(), decoded.columns.len(), "columns");
        if self.is_surface {
            let levels = [("a column's lowest", 0.0), ("middle", 0.5), ("highest", 1.0)];
            chart.legend = levels.map(|(name, level)| (name.into(), palette::heat(level))).into();
        } else if self.rows.iter().any(|name| !name.is_empty()) {
            chart.legend = self.rows.iter().cloned().zip((0..).map(palette::series)).collect();
        }
        Ok(chart)
    }

    fn picture_panel(&self, title: Vec<String>, picture: RgbImage) -> Panel {
        let x = Axis::slots(&self.step_label, self.steps.iter().copied().map(step_name));
        let y = Axis::slots(&self.row_label, self.rows.iter().rev().cloned());
        Panel { title, x, y, primitives: vec![Primitive::Picture(picture)] }
    }

    fn heat_map(&self, name: &str, column: &[f64]) -> Panel {
        let span = Span::of(column.iter().copied());
        let map = RgbImage::from_fn(self.steps.len() as u32, self.rows.len() as u32, |x, y| {
            let value = column[y as usize * self.steps.len() + x as usize];
            let colour =
                if value.is_finite() { palette::heat((value - span.low) / span.width()) } else { palette::GREY };
            Rgb(colour.rgb().into())
        });
        // Enough digits to tell the two ends apart.
        let digits = 3 + (span.low.abs() / span.width()).log10() as usize;
        let [low, high] = min_and_max(column).map(|value| number(value, digits));
        self.picture_panel(vec![name.into(), format!("{low} to {high}")], map)
    }

    fn lines(&self, name: &str, column: &[f64]) -> Panel {
        let line = |(row, values): (usize, &[f64])| {
            Primitive::Line(self.steps.iter().copied().zip(values.iter().copied()).collect(), palette::series(row))
        };
        Panel {
            title: vec![name.into()],
            x: Axis::numbers(&self.step_label, Span::of(self.steps.iter().copied()).padded()),
            y: Axis::numbers("", Span::of(column.iter().copied()).padded()),
            // The first row matters most, so it is drawn last.
            primitives: column.chunks(self.steps.len()).enumerate().rev().map(line).collect(),
        }
    }
}

fn rank(latents: &[Latent]) -> Result<Vec<usize>, PlotError> {
    count_rows("latents", latents, 1)?;
    Ok(largest_first(latents.iter().map(|latent| latent.information)))
}

fn step_name(step: f64) -> String {
    number((step * 10.0).round() / 10.0, 2)
}
