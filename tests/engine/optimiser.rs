//! Gradients as values, and the optimiser's options.

use elbo::Activation;
use elbo::exec::Step;
use elbo::graph::{Adam, Init, Source, Window};
use elbo::plan::PlanOptions;

use crate::support::{Both, Data, Trial, Twin, both_sorts, first, gpu, in_patches};

/// A network with every kind of parameter, and its loss.
fn network() -> (Twin, Both, Data) {
    let mut net = Twin::new(6, in_patches(Source::floats([3, 6, 5])));
    let hidden = net.convolution("there", net.input, 5, Window::HALVING);
    let hidden = net.activate(hidden, Activation::Tanh);
    let hidden = net.dense("middle", hidden, net.layout(hidden));
    // Its gradient is made before the input's, which still needs the old value.
    let gain = net.parameter("gain", net.layout(hidden), Init::Normal(1.0));
    let hidden = net.multiply(gain, hidden);
    let mean = net.transposed_convolution("back", hidden, net.source.layout, Window::HALVING);
    let (loss, data) = (net.learned_gaussian(mean, false, -5.0), Data::uniform(net.source, 12));
    (net, loss, data)
}

#[test]
fn gradients_can_be_read_in_pytorchs_layouts() {
    let (mut net, loss, data) = network();
    net.output_gradients(loss, &["there.weight", "middle.weight", "gain", "back.weight", "back.bias", "spread"]);
    Trial::new(&gpu(), &net, &data, PlanOptions::default()).check_steps(2);
}

#[test]
fn decay_the_average_rates_and_freezing_add_no_dispatch() {
    let (mut plain, loss, data) = network();
    plain.minimise(&[loss], &[]);
    let (mut net, loss, _) = network();
    (net.adam, net.frozen) = (Adam { weight_decay: 0.5, ema: 0.9, clip_norm: 0.0 }, vec!["middle.bias".into()]);
    net.scale_rate("there.weight", 3.0);
    net.minimise(&[loss], &[]);
    let mut trial = Trial::new(&gpu(), &net, &data, PlanOptions::default());
    // The average takes all of the weights, then 10 / t of them, and at last 1 - decay.
    [1, 20, 1000].into_iter().for_each(|number| trial.check(Step { rate: 0.02, ..Step::new(&first(6), number) }));
    let plain = elbo::plan::plan(&plain.graph, gpu().profile(), PlanOptions::default()).unwrap();
    assert!(trial.program.plan().dispatches().len() <= plain.dispatches().len());
}

#[test]
fn gradients_are_clipped_by_their_joint_norm_where_it_is_too_large() {
    for (clip_norm, gpu) in [0.01, 1e6].into_iter().zip(both_sorts()) {
        let (mut net, loss, data) = network();
        net.adam.clip_norm = clip_norm;
        net.minimise(&[loss], &[]);
        Trial::new(&gpu, &net, &data, PlanOptions::default()).check_steps(2);
    }
}
