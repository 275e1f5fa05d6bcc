//! The noise made on the device: its distribution, and its independence along every axis.

use elbo::exec::{Step, noise_key};
use elbo::graph::{Graph, Source};
use elbo::plan::PlanOptions;

use crate::support::{Data, compile, first, gpu, outputs_of};

const BATCH: usize = 512;
const DRAWS: usize = 4;
const LATENTS: usize = 6;
const STEPS: u64 = 64;
/// Standard errors. A sound generator strays this far once in millions of tries.
const BOUND: f64 = 5.0;

/// Each output's cells over all the steps of these keys. Weights are zero.
fn collect(graph: &Graph, data: &Data, keys: impl Iterator<Item = u64>) -> Vec<Vec<f64>> {
    let (mut program, examples) = (compile(&gpu(), graph, PlanOptions::default()), first(BATCH));
    let mut feed = data.feed(&program);
    let steps = outputs_of(&mut program, &mut feed, keys.map(|noise| Step { noise, ..Step::new(&examples, 1) }));
    let cells = |output: usize| steps.iter().flat_map(|step| &step[output]).map(|&cell| cell.into()).collect();
    (0..steps[0].len()).map(cells).collect()
}

/// Two ordinary streams of standard normals, then a shared one.
fn normals(keys: impl Iterator<Item = u64>) -> Vec<Vec<f64>> {
    let (mut graph, source) = (Graph::new(BATCH).unwrap(), Source::floats(1));
    let input = graph.examples(source).unwrap().input;
    let heads = graph.heads("mean", "log_variance", input, LATENTS).unwrap();
    for shared in [false, false, true] {
        let draws = graph.draws(DRAWS, shared).unwrap();
        let z = graph.draw(heads, draws).unwrap();
        graph.output(z);
    }
    collect(&graph, &Data::uniform(source, BATCH), keys)
}

fn assert_mean(what: &str, samples: impl Iterator<Item = f64>, expected: f64, variance: f64) {
    let (count, sum) = samples.fold((0.0, 0.0), |(count, sum), sample| (count + 1.0, sum + sample));
    let mean = sum / count;
    assert!((mean - expected).abs() <= BOUND * (variance / count).sqrt(), "{what} is {mean}, not {expected}");
}

/// Squares too, since two normals that share a radius are dependent yet uncorrelated.
fn assert_independent(what: &str, a: &[f64], b: &[f64]) {
    let pairs = || a.iter().zip(b);
    assert_mean(&format!("the correlation {what}"), pairs().map(|(a, b)| a * b), 0.0, 1.0);
    let squares = pairs().map(|(a, b)| (a * a - 1.0) * (b * b - 1.0));
    assert_mean(&format!("the correlation of squares {what}"), squares, 0.0, 4.0);
}

#[test]
fn draws_have_the_moments_and_tails_of_a_standard_normal() {
    let noise = &normals(1..=STEPS)[0];
    for (power, moment, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)] {
        assert_mean(&format!("moment {power}"), noise.iter().map(|x| x.powi(power)), moment, variance);
    }
    for (edge, share) in [(1.0, 0.158_655_25), (2.0, 0.022_750_13), (3.0, 0.001_349_9), (3.75, 8.841_7e-5)] {
        for sign in [-1.0, 1.0] {
            let beyond = noise.iter().map(|x| f64::from(sign * x > edge));
            assert_mean(&format!("the share beyond {}", sign * edge), beyond, share, share * (1.0 - share));
        }
    }
}

#[test]
fn draws_are_independent_along_every_axis() {
    let keys: [fn(u64) -> u64; 4] =
        [|step| step, |step| step << 32, |step| noise_key(0, step), |seed| noise_key(seed, 0)];
    let streams = normals(keys.into_iter().flat_map(|key| (1..=STEPS).map(key)));
    let (example, step) = (DRAWS * LATENTS, BATCH * DRAWS * LATENTS);
    for (kind, noise) in streams[0].chunks(STEPS as usize * step).enumerate() {
        for lag in [1, 2, 3, LATENTS, example, 256 * example, step, step + 2, 2 * step] {
            assert_independent(&format!("at lag {lag} under keys of kind {kind}"), noise, &noise[lag..]);
        }
    }
    assert_independent("between streams", &streams[0], &streams[1]);
}

#[test]
fn shared_draws_are_the_same_for_every_example() {
    let (shared, example) = (&normals(1..=STEPS)[2], DRAWS * LATENTS);
    let mut distinct = Vec::new();
    for step in shared.chunks(BATCH * example) {
        assert!(step.chunks(example).all(|draws| draws == &step[..example]));
        distinct.extend(&step[..example]);
    }
    assert_mean("the variance", distinct.iter().map(|x: &f64| x * x), 1.0, 2.0);
    for lag in [1, LATENTS, example] {
        assert_independent(&format!("at lag {lag}"), &distinct, &distinct[lag..]);
    }
}

#[test]
fn binarising_draws_each_cell_with_its_own_probability() {
    const BYTES: [f32; 6] = [0.0, 1.0, 64.0, 128.0, 128.0, 255.0];
    let (mut graph, source) = (Graph::new(BATCH).unwrap(), Source::bytes(BYTES.len()));
    let input = graph.examples(Source { binarize: true, ..source }).unwrap().input;
    graph.output(input);
    let keys = (1..=STEPS).chain([1 | 7 << 32]);
    let all = collect(&graph, &Data::new(source, BYTES.repeat(BATCH)), keys).remove(0);
    let step = BATCH * BYTES.len();
    let (bits, again) = all.split_at(STEPS as usize * step);
    assert!(again == &bits[..step], "the high half of the key changed the examples");

    let chance = |cell: usize| f64::from(BYTES[cell % BYTES.len()]) / 255.0;
    for column in 0..BYTES.len() {
        let cells = || (column..bits.len()).step_by(BYTES.len());
        let check = |what: &str, samples: Vec<f64>, share: f64| {
            assert_mean(&format!("{what} in column {column}"), samples.into_iter(), share, share * (1.0 - share));
        };
        check("the share of ones", cells().map(|cell| bits[cell]).collect(), chance(column));
        for lag in [1, BYTES.len(), step] {
            // Every third pair, so that no two share a cell.
            let starts = cells().filter(|cell| cell + lag < bits.len()).step_by(3);
            let both = starts.map(|cell| bits[cell] * bits[cell + lag]).collect();
            check(&format!("the share of pairs at lag {lag}"), both, chance(column) * chance(column + lag));
        }
    }
}
