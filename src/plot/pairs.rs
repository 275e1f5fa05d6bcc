//! Whether sampled columns go together as the real ones do.

use plotters::style::Color;

use super::axis::{Axis, Span};
use super::chart::{Chart, Panel, Primitive};
use super::error::PlotError;
use super::examples::{Table, shown_columns};
use super::histogram::REAL_AND_SAMPLED;
use super::palette::{BLUE, GREY, ORANGE};
use super::text::shorten;
use crate::data::{ColumnKind, Schema};

/// A number's quantiles, or a category's commonest levels. One more bin holds the gaps.
const BINS: usize = 8;
const PAIRS_DRAWN: usize = 6;
const ROWS_DRAWN: usize = 300;

/// Each pair's association among the sampled rows against that among the real ones, and then the rows of the most
/// strongly tied pairs of numbers. There are no charts for a single column.
pub fn column_pairs(real: Table, sampled: Table, schema: &Schema) -> Result<Vec<Chart>, PlotError> {
    // Chance alone gives fewer rows a higher association.
    let rows = real.count_beside(sampled)?.into_iter().min().unwrap_or(0);
    let columns = shown_columns(real, schema);
    let is_number = |column: usize| schema.domain(column).kind() == ColumnKind::Number;
    let binned = Vec::from_iter(columns.iter().map(|&column| {
        let is_category = schema.domain(column).kind() == ColumnKind::Category;
        let edges =
            if is_category { (1..BINS).map(|it| it as f64 - 0.5).collect() } else { quantiles(real.column(column)) };
        let bin = |value: &f64| if value.is_nan() { BINS } else { edges.partition_point(|edge| edge < value) };
        [real, sampled].map(|table| Vec::from_iter(table.column(column)[..rows].iter().map(bin)))
    }));
    let all = (0..columns.len()).flat_map(|a| (a + 1..columns.len()).map(move |b| (a, b)));
    let measure = |(a, b): (usize, usize)| {
        ([columns[a], columns[b]], [0, 1].map(|side| cramers_v(&binned[a][side], &binned[b][side])))
    };
    let mut pairs = Vec::from_iter(all.map(measure));
    pairs.sort_by(|a, b| b.1[0].total_cmp(&a.1[0]));
    let error = |(_, [real, sampled]): &&(_, [f64; 2])| (real - sampled).abs();
    let Some((worst, [in_data, in_samples])) = pairs.iter().max_by(|a, b| error(a).total_cmp(&error(b))) else {
        return Ok(vec![]);
    };

    let [first, second] = worst.map(|it| shorten(&real.columns[it], 30));
    let note = format!(
        "A dot is a pair's association (Cramér's V), and lies on the line if the samples keep it. Furthest off: {first} \
         with {second}, {in_data:.2} in the data and {in_samples:.2} in the samples."
    );
    let mut overview = Chart::new("Pairs of columns", note, 0.3);
    let span = Span::of(pairs.iter().flat_map(|it| it.1).chain([0.0, 0.1]));
    let dots = pairs.iter().map(|&(_, [x, y])| Primitive::Dot { at: (x, y), radius: 8, colour: BLUE.mix(0.7) });
    let primitives =
        [Primitive::Line(vec![(0.0, 0.0), (span.high, span.high)], GREY)].into_iter().chain(dots).collect();
    let [x, y] = ["real", "sampled"].map(|label| Axis::numbers(label, span.padded()));
    overview.panels.push(Panel { title: vec![], x, y, primitives });

    let mut strongest = Chart::new("Numbers that go together", "The two clouds of rows should cover each other.", 0.7);
    strongest.legend = REAL_AND_SAMPLED.map(|(name, colour)| (name.into(), colour)).into();
    let of_numbers = pairs.iter().map(|it| it.0).filter(|pair| pair.iter().all(|&it| is_number(it)));
    strongest.panels.extend(of_numbers.take(PAIRS_DRAWN).map(|pair| scatter(real, sampled, pair)));
    Ok([overview, strongest].into_iter().filter(|chart| !chart.panels.is_empty()).collect())
}

fn scatter(real: Table, sampled: Table, pair: [usize; 2]) -> Panel {
    let points = |table: Table| {
        let rows = table.values.chunks(table.columns.len()).map(|row| pair.map(|column| row[column]));
        Vec::from_iter(rows.filter(|point| point.iter().all(|it| it.is_finite())).take(ROWS_DRAWN))
    };
    let sides = [(points(real), BLUE), (points(sampled), ORANGE)];
    let [x, y] = [0, 1].map(|axis| {
        let span = Span::without_outliers(sides.iter().flat_map(|side| &side.0).map(|point| point[axis]));
        Axis::numbers(shorten(&real.columns[pair[axis]], 24), span.padded())
    });
    let dots = sides.iter().flat_map(|(points, colour)| {
        points.iter().map(|&[x, y]| Primitive::Dot { at: (x, y), radius: 5, colour: colour.mix(0.5) })
    });
    Panel { title: vec![], x, y, primitives: dots.collect() }
}

fn quantiles(mut values: Vec<f64>) -> Vec<f64> {
    values.retain(|value| !value.is_nan());
    values.sort_unstable_by(f64::total_cmp);
    (1..BINS).filter_map(|bin| values.get(bin * values.len() / BINS).copied()).collect()
}

/// From 0 for independent bins to 1 for those of which one settles the other.
fn cramers_v(a: &[usize], b: &[usize]) -> f64 {
    let (mut joint, mut of_a, mut of_b) = ([[0.0_f64; BINS + 1]; BINS + 1], [0.0; BINS + 1], [0.0; BINS + 1]);
    for (&a, &b) in a.iter().zip(b) {
        joint[a][b] += 1.0;
        of_a[a] += 1.0;
        of_b[b] += 1.0;
    }
    let cells = joint.iter().zip(of_a).flat_map(|(row, a)| row.iter().zip(of_b).map(move |(both, b)| (both, a * b)));
    let mean_square =
        cells.filter(|(both, _)| **both > 0.0).map(|(both, product)| both * both / product).sum::<f64>() - 1.0;
    let used = [of_a, of_b].map(|counts| counts.iter().filter(|&&count| count > 0.0).count());
    (mean_square.max(0.0) / (used[0].min(used[1]).max(2) - 1) as f64).sqrt()
}
