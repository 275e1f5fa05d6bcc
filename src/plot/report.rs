//! The report: one HTML page that needs no other file, no network and no script.

use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use serde::Serialize;

use super::chart::Chart;
use super::draw::{NARROW, WIDE};
use super::error::{PlotError, expect_count, name_of};
use super::examples::{Pictures, Table, data_url, png_url, shown_columns};
use super::histogram::column_distributions;
use super::nearness::nearest_rows;
use super::pairs::column_pairs;
use super::text::number;
use crate::data::Schema;

/// Larger pictures are shrunk to this, twice their size on the page.
const TILE_SIDE: u32 = 192;
const SAMPLED_ROWS_SHOWN: usize = 8;

/// All that a report shows.
#[derive(Clone, Debug)]
pub struct Report<'a> {
    /// The page's heading, such as the model's file name.
    pub title: &'a str,
    /// Names and values that describe the model and the data, such as `("latents", "8")`.
    pub facts: &'a [(&'a str, String)],
    /// The headline metrics.
    pub metrics: &'a [Metric<'a>],
    /// Samples, and examples from the data.
    pub examples: Examples<'a>,
    /// The [loss curves](super::loss_curves), for a model that was trained by epochs.
    pub training: Option<Chart>,
    /// The [codes](super::latent_codes), the [KL by latent](super::kl_by_latent) and any [sweeps](super::Sweep).
    pub latent_space: Vec<Chart>,
    /// The [histogram of scores](super::score_histogram).
    pub scores: Option<Chart>,
    /// The examples with the highest scores, highest first.
    pub anomalies: &'a [Anomaly],
}

/// A headline number.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Metric<'a> {
    /// What it is called.
    pub name: &'a str,
    /// The number.
    pub value: f64,
    /// Its unit, and a few words on what it means.
    pub meaning: &'a str,
}

/// An example with a high score.
#[derive(Clone, Debug, Serialize)]
pub struct Anomaly {
    /// Its file name, or its place in the data.
    pub name: String,
    /// Its anomaly score.
    pub score: f64,
    /// For a table row, the index of the column that fits worst.
    pub worst_column: Option<usize>,
}

/// The examples that a report shows.
#[derive(Clone, Copy, Debug)]
pub enum Examples<'a> {
    /// For a model of pictures. Every picture is shown; multiples of 12 fill the rows.
    Pictures {
        /// Decoded from the prior.
        samples: Pictures<'a>,
        /// Taken from the data.
        originals: Pictures<'a>,
        /// One for each original.
        reconstructions: Pictures<'a>,
        /// One for each of [`Report::anomalies`].
        anomalies: Pictures<'a>,
    },
    /// For a model of table rows.
    Table {
        /// The data.
        real: Table<'a>,
        /// Enough samples for a histogram; the first few are also listed.
        sampled: Table<'a>,
        /// One row for each of [`Report::anomalies`].
        anomalies: Table<'a>,
        /// For each of those, what the model would have put in its worst column.
        expected: &'a [f64],
        /// What the numbers in all of them stand for.
        schema: &'a Schema,
    },
}

impl Report<'_> {
    /// The page. Names in it stay text, whatever characters they hold.
    pub fn html(&self) -> Result<String, PlotError> {
        let page = context! {
            title => self.title,
            version => env!("CARGO_PKG_VERSION"),
            facts => Serde(self.facts),
            metrics => Serde(self.metrics),
            examples => self.examples()?,
            training => embed(&self.training)?,
            latent_space => embed(&self.latent_space)?,
            scores => embed(&self.scores)?,
            anomalies => Serde(self.anomalies),
        };
        let mut templates = Environment::new();
        templates.add_filter("number", number);
        // The name's ending turns escaping on.
        templates.render_named_str("report.html", include_str!("report.html"), page).map_err(PlotError::render)
    }

    fn examples(&self) -> Result<Value, PlotError> {
        match self.examples {
            Examples::Pictures { samples, originals, reconstructions, anomalies } => {
                expect_count("reconstructions", originals.count()?, reconstructions.count()?)?;
                expect_count("anomalous pictures", self.anomalies.len(), anomalies.count()?)?;
                Ok(context! {
                    samples => tiles(samples)?,
                    originals => tiles(originals)?,
                    reconstructions => tiles(reconstructions)?,
                    anomalies => tiles(anomalies)?,
                })
            }
            Examples::Table { real, sampled, anomalies, expected, schema } => {
                expect_count("anomalous rows", self.anomalies.len(), anomalies.count()?)?;
                expect_count("expected cells", self.anomalies.len(), expected.len())?;
                let mut reasons = Vec::new();
                for ((anomaly, row), &expected) in
                    self.anomalies.iter().zip(anomalies.values.chunks(anomalies.columns.len())).zip(expected)
                {
                    let Some(column) = anomaly.worst_column else {
                        reasons.push([const { String::new() }; 3]);
                        continue;
                    };
                    name_of("column", column, anomalies.columns)?;
                    let [found, expected] = [row[column], expected].map(|value| cell(schema, column, value));
                    reasons.push([anomalies.columns[column].clone(), found, expected]);
                }
                let mut comparisons = vec![column_distributions(real, sampled, schema)?];
                comparisons.extend(column_pairs(real, sampled, schema)?);
                comparisons.push(nearest_rows(real, sampled, schema)?);
                Ok(context! {
                    comparisons => embed(&comparisons)?,
                    sampled => listing(sampled, schema, SAMPLED_ROWS_SHOWN),
                    anomalies => listing(anomalies, schema, self.anomalies.len()),
                    reasons => Serde(reasons),
                })
            }
        }
    }
}

/// Each chart twice, because one laid out for a desktop is too small to read on a phone.
fn embed<'a>(charts: impl IntoIterator<Item = &'a Chart>) -> Result<Vec<Value>, PlotError> {
    let embed = |chart: &Chart| {
        let url = |width| chart.svg_of_width(width).map(|svg| trusted(data_url("image/svg+xml", svg.as_bytes())));
        let description = format!("{}. {}", chart.title, chart.notes.join(" "));
        Ok(context! { description, wide => url(WIDE)?, narrow => url(NARROW)? })
    };
    charts.into_iter().map(embed).collect()
}

/// A URL for each picture, so that the browser can flow them to its width.
fn tiles(pictures: Pictures) -> Result<Vec<Value>, PlotError> {
    pictures.one_by_one()?.map(|picture| png_url(&picture.grid(1, TILE_SIDE)).map(trusted)).collect()
}

fn listing(table: Table, schema: &Schema, rows: usize) -> Value {
    let shown = shown_columns(table, schema);
    let cells = |row: &[f64]| shown.iter().map(|&column| cell(schema, column, row[column])).collect();
    let rows: Vec<Vec<String>> = table.values.chunks(table.columns.len()).take(rows).map(cells).collect();
    let columns = Vec::from_iter(table.columns.iter().enumerate().filter(|it| schema.is_own(it.0)).map(|it| it.1));
    context! { columns => Serde(columns), rows => Serde(rows) }
}

fn cell(schema: &Schema, column: usize, value: f64) -> String {
    // All the digits before the point count in a date or an identifier.
    let digits = (value.abs().log10().ceil() as usize).clamp(5, 15);
    match schema.domain(column).text(value) {
        _ if value.is_nan() => "NA".into(),
        Some(text) if text.is_empty() => "(a new level)".into(),
        Some(text) => text.into(),
        None => number(value, digits),
    }
}

/// Base64 needs no escaping, and escaping its slashes would swell the page.
fn trusted(url: String) -> Value {
    Value::from_safe_string(url)
}
