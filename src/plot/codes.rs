//! The scatter of the examples' codes.

use linfa_linalg::eigh::{EigSort, Eigh};
use ndarray::{Array2, s};
use plotters::style::{Color, RGBColor};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use super::axis::{Axis, Span};
use super::chart::{Chart, Panel, Primitive};
use super::error::{PlotError, count_rows, expect_count, name_of};
use super::kl::largest_first;
use super::palette::{self, BLUE, GREY, SERIES};
use super::text::latent_name;

/// More dots than this hide each other, and make an SVG slow.
const DOTS_SHOWN: usize = 4000;

/// The class of each example.
#[derive(Clone, Copy, Debug)]
pub struct Labels<'a> {
    /// For each example, an index into `names`.
    pub classes: &'a [u32],
    /// The name of each class.
    pub names: &'a [String],
}

/// A dot for each code, coloured by its label. `codes` holds rows of `latents` values.
///
/// More than two latents are projected by PCA, and a single one is drawn as a band for each class. Of many codes a
/// fixed random sample is shown; of many classes the largest get colours. Codes that are not finite are left out.
pub fn latent_codes(codes: &[f32], latents: usize, labels: Option<Labels>) -> Result<Chart, PlotError> {
    let total = count_rows("codes", codes, latents)?;
    let groups = Groups::new(labels, total)?;
    let rows = shuffled_sample(codes, latents)?;
    let sample = Array2::from_shape_fn((rows.len(), latents), |(dot, z)| f64::from(codes[rows[dot] * latents + z]));
    let (note, aspect, places, [x_label, y_label]) = match latents {
        1 => {
            // The sample is shuffled, so a dot's rank in it is as good as a random height.
            let height = |dot: usize| groups.of(rows[dot]) as f64 + 0.7 * (dot as f64 / rows.len() as f64 - 0.5);
            let places = Array2::from_shape_fn((rows.len(), 2), |(dot, z)| [sample[(dot, 0)], height(dot)][z]);
            let aspect = 0.2 + 0.025 * groups.legend.len() as f64;
            (
                "Each dot is an example's code; its height only spreads the dots.",
                aspect,
                places,
                [latent_name(0), String::new()],
            )
        }
        2 => ("Each dot is an example's code.", 0.7, sample, [0, 1].map(latent_name)),
        _ => {
            let (places, labels) = project(&sample)?;
            ("Each dot is an example's code, projected by PCA.", 0.7, places, labels)
        }
    };
    let [x_span, y_span] = [0, 1].map(|z| Span::without_outliers(places.column(z).iter().copied()));
    let y = match latents {
        1 => Axis::slots(y_label, groups.legend.iter().map(|(name, _)| name.clone())),
        _ => Axis::numbers(y_label, y_span.padded()),
    };
    let x = Axis::numbers(x_label, x_span.padded());
    let places: Vec<_> = places.rows().into_iter().map(|place| (place[0], place[1])).collect();

    let mut chart = Chart::new("Latent space", note, aspect);
    chart.note_shown(rows.len(), total, "examples");
    chart.note_outliers(places.iter().filter(|at| !x.span.contains(at.0) || !y.span.contains(at.1)).count());
    let radius = if rows.len() > 500 { 5 } else { 8 };
    let dot = |(at, &row)| Primitive::Dot { at, radius, colour: groups.legend[groups.of(row)].1.mix(0.75) };
    chart.panels.push(Panel { title: Vec::new(), x, y, primitives: places.into_iter().zip(&rows).map(dot).collect() });
    if labels.is_some() {
        chart.legend = groups.legend;
    }
    Ok(chart)
}

/// The rows to show, shuffled so that no class is painted over another.
fn shuffled_sample(codes: &[f32], latents: usize) -> Result<Vec<usize>, PlotError> {
    let finite = codes.chunks(latents).enumerate().filter(|(_, code)| code.iter().all(|z| z.is_finite()));
    let mut rows: Vec<usize> = finite.map(|(row, _)| row).collect();
    count_rows("finite codes", &rows, 1)?;
    Ok(rows.partial_shuffle(&mut ChaCha8Rng::seed_from_u64(0), DOTS_SHOWN).0.to_vec())
}

/// The codes on their first two principal components, and a label for each.
fn project(codes: &Array2<f64>) -> Result<(Array2<f64>, [String; 2]), PlotError> {
    // One wild code would otherwise choose both components.
    let (mut clipped, mut centred) = (codes.clone(), codes.clone());
    for (mut clipped, mut centred) in clipped.columns_mut().into_iter().zip(centred.columns_mut()) {
        let span = Span::without_outliers(clipped.iter().copied());
        clipped.mapv_inplace(|z| span.clamp(z));
        let mean = clipped.sum() / clipped.len() as f64;
        clipped -= mean;
        centred -= mean;
    }
    let scatter = clipped.t().dot(&clipped);
    let (variances, components) = scatter.eigh().map_err(|cause| PlotError::Projection(cause.into()))?.sort_eig_desc();
    let label = |index: usize| {
        let percent = 100.0 * variances[index].abs() / variances.sum().max(f64::MIN_POSITIVE);
        format!("component {} ({percent:.0}% of variance)", index + 1)
    };
    Ok((centred.dot(&components.slice(s![.., ..2])), [0, 1].map(label)))
}

/// The classes as the legend shows them: one entry each, but one for all the smallest where colours run out.
struct Groups<'a> {
    classes: &'a [u32],
    entry_of_class: Vec<usize>,
    legend: Vec<(String, RGBColor)>,
}

impl<'a> Groups<'a> {
    fn new(labels: Option<Labels<'a>>, examples: usize) -> Result<Self, PlotError> {
        let Some(Labels { classes, names }) = labels else {
            return Ok(Self { classes: &[], entry_of_class: Vec::new(), legend: vec![(String::new(), BLUE)] });
        };
        expect_count("labels", examples, classes.len())?;
        let mut sizes = vec![0.0; names.len()];
        for &class in classes {
            name_of("class", class as usize, names)?;
            sizes[class as usize] += 1.0;
        }
        let mut named = largest_first(sizes.iter().copied());
        named.retain(|&class| sizes[class] > 0.0);
        // With a grey remainder, only the strong colours stand out from it.
        let others = if named.len() > SERIES { named.drain(palette::STRONG..).count() } else { 0 };
        named.sort_unstable();
        let mut entry_of_class = vec![named.len(); names.len()];
        let mut legend = Vec::new();
        for (entry, class) in named.into_iter().enumerate() {
            entry_of_class[class] = entry;
            legend.push((names[class].clone(), palette::series(entry)));
        }
        legend.extend((others > 0).then(|| (format!("{others} others"), GREY)));
        Ok(Self { classes, entry_of_class, legend })
    }

    fn of(&self, example: usize) -> usize {
        self.classes.get(example).map_or(0, |&class| self.entry_of_class[class as usize])
    }
}
