//! Many steps in a row: they repeat to the bit however they are fed, and failures surface.

use elbo::Gpu;
use elbo::exec::{ExecError, Feed, Program, Step};
use elbo::gpu::GpuError;
use elbo::graph::{Graph, Source, Weights};
use elbo::plan::{PlanOptions, plan};
use rand::RngExt;

use crate::support::{Data, Trial, Twin, Vae, gpu, outputs_of, seeded, with_binding_bytes};

/// Enough for several submissions.
const STEPS: usize = 300;

/// Weights, moments and totals.
type Outcome = (Weights, Weights, Vec<Vec<f32>>);

fn outcome(program: &mut Program) -> Outcome {
    let totals = program.take_totals().unwrap();
    assert_eq!(totals.failed_step, None);
    (program.weights().unwrap(), program.optimiser_state().unwrap(), totals.cells.into_values().collect())
}

fn run(program: &mut Program, feed: &mut Feed, batches: &[Vec<u32>], first_number: u64) {
    program.run(feed, batches.iter().zip(first_number..).map(|(batch, number)| Step::new(batch, number))).unwrap();
}

#[test]
fn training_repeats_to_the_bit_resident_streamed_or_resumed() {
    let vae = Vae { source: Source::bytes(23), classes: 3, ..Vae::dense() };
    let (twin, data) = (vae.twin(), Data::uniform(vae.source, 5000).with_labels(3));
    let mut random = seeded(7);
    let batch = |_| (0..random.random_range(1..=vae.batch)).map(|_| random.random_range(0..5000)).collect();
    let batches: Vec<Vec<u32>> = (0..STEPS).map(batch).collect();

    let Trial { mut program, mut feed, weights, .. } = Trial::new(&gpu(), &twin, &data, PlanOptions::default());
    assert!(feed.is_resident());
    run(&mut program, &mut feed, &batches, 1);
    let expected = outcome(&mut program);
    assert_ne!(expected.0["decoder.weight"], weights["decoder.weight"]);

    let mut other = Program::new(&with_binding_bytes(20_000), program.plan().clone()).unwrap();
    let mut stream = data.feed(&other);
    assert!(!stream.is_resident());
    other.load(&weights).unwrap();
    let zero_moments = other.optimiser_state().unwrap();
    run(&mut other, &mut stream, &batches, 1);
    assert!(outcome(&mut other) == expected, "streaming changed the result");

    other.load(&weights).unwrap();
    other.load_optimiser_state(&zero_moments).unwrap();
    (0..20).for_each(|at| run(&mut other, &mut stream, &batches[at..=at], at as u64 + 1));
    program.load(&other.weights().unwrap()).unwrap();
    program.load_optimiser_state(&other.optimiser_state().unwrap()).unwrap();
    run(&mut program, &mut feed, &batches[20..], 21);
    let resumed = outcome(&mut program);
    assert!(resumed.0 == expected.0 && resumed.1 == expected.1, "single steps and a resume changed the result");
}

/// Reports and outputs the fourth power of examples 0, 1, 2 and a wild one.
fn fourth_powers() -> (Twin, Data) {
    let mut net = Twin::new(2, Source::floats(1));
    let squares = net.square(net.input);
    let powers = net.square(squares);
    net.report("powers", powers);
    net.output(powers);
    let data = Data::new(net.source, vec![0.0, 1.0, 2.0, 1e15]);
    (net, data)
}

#[test]
fn outputs_come_in_order_and_totals_add_up() {
    let (net, data) = fourth_powers();
    let mut trial = Trial::new(&gpu(), &net, &data, PlanOptions::default());
    let batches = [&[2, 1][..], &[1], &[0, 2]].into_iter().cycle().take(STEPS);
    let outputs = outputs_of(&mut trial.program, &mut trial.feed, batches.map(|batch| Step::new(batch, 1)));
    let expected = [vec![16.0, 1.0], vec![1.0], vec![0.0, 16.0]].into_iter().cycle().take(STEPS);
    assert_eq!(outputs, expected.map(|powers| vec![powers]).collect::<Vec<_>>());
    assert_eq!(trial.program.take_totals().unwrap().sum("powers"), (34 * STEPS / 3) as f64);
    assert_eq!(trial.program.take_totals().unwrap().sum("powers"), 0.0);
}

#[test]
fn the_first_step_that_is_not_finite_sticks() {
    let (net, data) = fourth_powers();
    let mut trial = Trial::new(&gpu(), &net, &data, PlanOptions::default());
    let mut batches = vec![vec![0, 1]; STEPS];
    (batches[199], batches[249]) = (vec![1, 3], vec![3, 1]);
    run(&mut trial.program, &mut trial.feed, &batches, 1);
    assert_eq!(trial.program.take_totals().unwrap().failed_step, Some(200));
    trial.check_whole_batch();
}

#[test]
fn a_lost_device_gives_errors_and_no_figures() {
    let (own, (net, data)) = (Gpu::best().unwrap(), fourth_powers());
    let mut trial = Trial::new(&own, &net, &data, PlanOptions::default());
    trial.check_whole_batch();
    own.destroy();
    let errors = [
        trial.program.run(&mut trial.feed, [Step::new(&[1], 2)]).err(),
        trial.program.take_totals().err(),
        trial.program.weights().err(),
        Program::new(&own, trial.program.plan().clone()).err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(ExecError::Gpu(GpuError::Lost { .. })))), "{errors:?}");
}

#[test]
fn a_feed_needs_the_labels_that_its_graph_reads_and_reports_of_one_name_add_up() {
    let mut graph = Graph::new(2).unwrap();
    let (x, labels) = (graph.examples(Source::floats(1)).unwrap().input, graph.labels(3).unwrap());
    graph.report("both", x);
    graph.report("both", labels);
    let mut program = Program::new(&gpu(), plan(&graph, gpu().profile(), PlanOptions::default()).unwrap()).unwrap();
    let examples = [10f32, 20.0];
    for labels in [None, Some(&[0, 3][..])] {
        assert!(matches!(Feed::new(&program, &examples, labels), Err(ExecError::Data(_))));
    }
    let mut feed = Feed::new(&program, &examples, Some(&[0, 2])).unwrap();
    run(&mut program, &mut feed, &[vec![0, 1]], 1);
    assert_eq!(program.take_totals().unwrap().sum("both"), 32.0);
}
