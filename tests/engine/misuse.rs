//! Graphs, weights and batches that cannot work are refused, with the reason.

use elbo::exec::{ExecError, Feed, Step};
use elbo::graph::{Adam, Array, Axis, Graph, GraphError, Layout, MAX_BATCH, Source, Window};
use elbo::plan::PlanOptions;

use crate::support::{compile, gpu};

const PICTURE: Layout = Layout::Picture([1, 6, 6]);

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
    let halved = graph.convolution("halved", picture, 2, Window::HALVING).unwrap();
    assert_refused(graph.dense("row", row, Layout::Plain(3)), "two tensors are named `row.weight`");
    assert_refused(graph.dense("empty", row, Layout::Plain(0)), "the size of empty is 0");
    assert_refused(graph.convolution("flat", row, 2, Window::HALVING), "flat needs a picture");
    assert_refused(
        graph.convolution("wide", picture, 2, Window::new(7, 1, 0)),
        "wide needs a picture that its kernel fits",
    );
    assert_refused(graph.convolution("still", picture, 2, Window::new(3, 0, 0)), "the stride of still is 0");
    assert_refused(graph.transposed_convolution("up", halved, [1, 8, 6], Window::HALVING), "up needs the picture");
    assert_refused(graph.add(row, halved), "add needs");
    assert_refused(graph.kl(row, 0.0), "kl needs means and log-variances");
    assert_refused(graph.bernoulli(row, data.target), "bernoulli needs");
    assert_refused(graph.reshape(row, 4), "reshape needs");
    assert_refused(graph.slice(row, 2..4), "slice needs channels 2..4");
    assert_refused(graph.concat(row, halved), "concat needs");
    assert_refused(graph.upsample(halved, 0), "the size of upsample is 0");
    assert_refused(graph.upsample(halved, usize::MAX), "the size of upsample");
    assert_refused(graph.matmul(row, halved), "matmul needs a second value of 3 pixels");
    assert_refused(graph.logsumexp(row, Axis::Batch), "logsumexp needs");
    assert_refused(graph.constant(f32::NAN), "a constant is NaN");
    assert_refused(graph.clone().minimise(&[picture], &[]), "that weights affect");
    assert_refused(Adam { ema: 2.0, ..Adam::default() }.step(&mut graph, &[]), "ema is 2");
    assert_refused(Adam::default().step(&mut graph, &[(row, row)]), "needs a parameter");
    graph.minimise(&[row], &[]).unwrap();
    assert_refused(graph.minimise(&[row], &[]), "that has no update yet");
}

#[test]
fn a_gradient_of_a_formula_has_no_gradient() {
    let mut graph = Graph::new(2).unwrap();
    let data = graph.examples(Source::floats(3)).unwrap();
    let logits = graph.dense("layer", data.input, 3).unwrap();
    let loss = graph.bernoulli(logits, data.target).unwrap();
    let gradient = graph.gradients(&[loss], &[], &[logits]).unwrap()[0].unwrap();
    assert_refused(graph.minimise(&[gradient], &[]), "`layer backward` has no gradient");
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
