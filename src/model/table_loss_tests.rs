//! The losses of a table's cells and their gradients, against plain f64 formulas and finite differences.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::exec::{ExecError, Feed, Program, Step};
use crate::gpu::Gpu;
use crate::graph::{COMPONENTS, Graph, Slot, Source};
use crate::plan::{PlanOptions, plan};

const ROWS: usize = 37;
/// A row has three numbers, three categories, and the ends of the numbers' intervals.
const NUMBERS: [(usize, usize); 3] = [(0, 6), (1, 8), (2, 10)];
const CATEGORIES: [(usize, usize); 3] = [(3, 2), (4, 5), (5, 91)];
const FEATURES: usize = 12;

fn rows() -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut rows = vec![0.0; ROWS * FEATURES];
    for (index, row) in rows.chunks_mut(FEATURES).enumerate() {
        for (feature, ends) in NUMBERS {
            let (middle, width) = (random.random_range(-2.0..2.0), [1e-3, 0.05, 1.0][feature]);
            let (low, high) = (if index % 5 == 0 { -1e3 } else { middle - width }, middle + width);
            let cells = if (index + feature) % 7 == 0 { [f32::NAN; 3] } else { [middle, low, high] };
            [row[feature], row[ends], row[ends + 1]] = cells;
        }
        for (feature, levels) in CATEGORIES {
            row[feature] =
                if (index + feature) % 6 == 0 { f32::NAN } else { random.random_range(0..levels + 1) as f32 };
        }
    }
    rows
}

/// The unweighted loss of a row's hidden cells, given its locations, log-scales, mixture logits and logits of levels.
fn reference(row: &[f32], is_shown: &[f32], outputs: &[Vec<f64>]) -> f64 {
    let counts = |feature: usize| is_shown[feature] == 0.0 && !row[feature].is_nan();
    let total = |logits: &[f64]| logits.iter().map(|it| it.exp()).sum::<f64>();
    let mut loss = 0.0;
    for (feature, ends) in NUMBERS.into_iter().filter(|it| counts(it.0)) {
        let [locations, log_scales, logits] = [0, 1, 2].map(|it| &outputs[it][COMPONENTS * feature..][..COMPONENTS]);
        let below = |end: f32, at: usize| {
            1.0 / (1.0 + ((locations[at] - f64::from(end)) / (0.003 + log_scales[at].exp())).exp())
        };
        let masses = (0..COMPONENTS).map(|at| logits[at].exp() * (below(row[ends + 1], at) - below(row[ends], at)));
        loss -= (masses.sum::<f64>() / total(logits)).ln();
    }
    let mut logits = &outputs[3][..];
    for (feature, levels) in CATEGORIES {
        let own = logits.split_off(..levels).unwrap();
        loss += if counts(feature) { total(own).ln() - own[(row[feature] as usize).min(levels - 1)] } else { 0.0 };
    }
    loss
}

#[test]
fn hidden_cells_have_the_right_losses_and_gradients() {
    let mut graph = Graph::new(ROWS).unwrap();
    let target = graph.examples(Source::floats(FEATURES)).unwrap().target;
    let mask = graph.mask(0, 6, 0.5);
    let input = graph.encode_cells(target, &[0, 1, 2].map(Slot::Value), None).unwrap();
    let layers =
        [("a", 12), ("b", 12), ("c", 12), ("d", 98)].map(|(name, width)| graph.dense(name, input, width).unwrap());
    let mut terms = graph.categorical(layers[3], target, &CATEGORIES, Some(mask)).unwrap();
    terms.push(graph.interval_loss([layers[0], layers[1], layers[2]], target, &NUMBERS, mask).unwrap());
    assert_eq!(terms.len(), 3);
    let is_shown = graph.encode_cells(target, &Vec::from_iter((0..6).map(Slot::IsPresent)), Some(mask)).unwrap();
    let (loss, gradients) = (graph.sum_of_features(&terms).unwrap(), graph.gradients(&terms, &[], &layers).unwrap());
    layers.into_iter().chain(gradients.into_iter().flatten()).chain([is_shown, loss]).for_each(|it| graph.output(it));

    let (gpu, rows, examples) = (Gpu::best().unwrap(), rows(), Vec::from_iter(0..ROWS as u32));
    let mut program = Program::new(&gpu, plan(&graph, gpu.profile(), PlanOptions::default()).unwrap()).unwrap();
    program.load(&graph.initial_weights(0)).unwrap();
    let (mut feed, mut hidden) = (Feed::new(&program, &rows, None).unwrap(), 0);
    for step in 1..=4 {
        program.poison().unwrap();
        let check = |found: Vec<Vec<f32>>| {
            for (index, row) in rows.chunks(FEATURES).enumerate() {
                let of = |output: usize| found[output].chunks(found[output].len() / ROWS).nth(index).unwrap();
                let mut outputs =
                    Vec::from_iter((0..4).map(|it| Vec::from_iter(of(it).iter().map(|&it| f64::from(it)))));
                let (unweighted, loss) = (reference(row, of(8), &outputs), f64::from(of(9)[0]));
                let weight = if unweighted == 0.0 { 1.0 } else { loss / unweighted };
                assert!(
                    (6.0 / 7.0 - 1e-3..=6.0).contains(&weight) && (unweighted > 0.0 || loss == 0.0),
                    "{loss} {unweighted}"
                );
                hidden += (0..6).filter(|&it| of(8)[it] == 0.0 && !row[it].is_nan()).count();
                for (layer, at) in (0..4).flat_map(|layer| (0..of(layer).len()).map(move |at| (layer, at))) {
                    let [above, below, _] = [1e-5, -2e-5, 1e-5].map(|change| {
                        outputs[layer][at] += change;
                        reference(row, of(8), &outputs)
                    });
                    let (wanted, found) = ((above - below) / 2e-5, f64::from(of(4 + layer)[at]) * ROWS as f64 / weight);
                    assert!(
                        (found - wanted).abs() <= 1e-3 * (1.0 + wanted.abs()),
                        "{layer} {at}: {found} for {wanted}"
                    );
                }
            }
            Ok::<_, ExecError>(())
        };
        program.run_with_outputs(&mut feed, [Step::new(&examples, step)], check).unwrap();
    }
    // Somewhat over half of the cells that are present.
    assert!((330..520).contains(&hidden), "{hidden}");
}
