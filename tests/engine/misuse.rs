//! Graphs, weights and batches that cannot work are refused, with the reason.

use elbo::exec::{ExecError, Feed, Step};
use elbo::graph::{Array, Graph, GraphError, Layout, MAX_BATCH, Source};
use elbo::plan::PlanOptions;

use crate::support::{compile, gpu};

const PICTURE: Layout = Layout::Blocks([1, 6, 6]);

fn assert_refused<T>(result: Result<T, GraphError>, words: &str) {
    let error = result.err().unwrap_or_else(|| panic!("nothing was refused for `{words}`")).to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn shapes_that_do_not_fit_name_their_op() {
    assert_refused(Graph::new(0), "the batch size is 0");
    assert_refused(Graph::new(MAX_BATCH + 1), "the batch size");
    let mut graph = Graph::new(2).unwrap();
    let data = graph.examples(Source::floats(PICTURE)).unwrap();
    let (row, picture) = (graph.dense("row", data.input, Layout::Plain(3)).unwrap(), data.input);
    let halved = graph.convolution("halved", picture, 2).unwrap();
    assert_refused(graph.dense("row", row, Layout::Plain(3)), "two tensors are named `row.weight`");
    assert_refused(graph.dense("empty", row, Layout::Plain(0)), "the size of empty is 0");
    assert_refused(graph.dense("marked", data.target, Layout::Plain(3)), "marked needs the batch's input");
    assert_refused(graph.convolution("flat", row, 2), "flat needs a picture");
    assert_refused(
        graph.transposed_convolution("up", halved, Layout::Blocks([1, 8, 6])),
        "up needs a picture with half",
    );
    assert_refused(graph.add(row, halved), "add needs");
    assert_refused(graph.kl(row, 0.0), "kl needs Heads");
    assert_refused(graph.bernoulli(row, data.target), "bernoulli needs");
    assert_refused(graph.soft_minimum_of_draws(row), "take row sums first");
    assert_refused(graph.minimise(&[picture], &[]), "that weights affect");
}

#[test]
fn the_border_of_blocks_cannot_enter_an_objective() {
    let mut graph = Graph::new(2).unwrap();
    let input = graph.examples(Source::floats(PICTURE)).unwrap().input;
    let output = graph.dense("layer", input, PICTURE).unwrap();
    let squares = graph.square(output);
    let sums = graph.row_sums(squares);
    for term in [squares, sums] {
        assert_refused(graph.clone().minimise(&[term], &[]), "a likelihood");
    }
}

#[test]
fn weights_and_batches_must_fit_the_graph() {
    let mut graph = Graph::new(2).unwrap();
    let input = graph.examples(Source::floats(Layout::Plain(2))).unwrap().input;
    let output = graph.dense("layer", input, Layout::Plain(3)).unwrap();
    graph.output(output);
    let mut program = compile(&gpu(), &graph, PlanOptions::default());
    let mut weights = graph.initial_weights(0);
    weights.insert("layer.bias".into(), Array::vector(vec![0.0; 4]));
    assert!(matches!(program.load(&weights), Err(ExecError::Tensor { name, .. }) if name == "layer.bias"));

    assert!(matches!(Feed::new(&program, &[0f32; 5], None), Err(ExecError::Data(_))));
    assert!(matches!(Feed::new(&program, &[0f32; 6], Some(&[0])), Err(ExecError::Data(_))));
    let mut feed = Feed::new(&program, &[0f32; 6], None).unwrap();
    for batch in [&[][..], &[0, 1, 2], &[3]] {
        assert!(matches!(program.run(&mut feed, [Step::new(batch, 1)]), Err(ExecError::Data(_))), "{batch:?}");
    }
}
