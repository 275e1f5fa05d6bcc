//! Whole training steps, fused as in real use.

use elbo::Activation;
use elbo::graph::{Layout, Source};
use elbo::plan::PlanOptions;

use crate::support::{Trial, Vae, both_sorts};

fn check(vae: Vae) {
    let (twin, data) = (vae.twin(), vae.data());
    for gpu in both_sorts() {
        Trial::new(&gpu, &twin, &data, PlanOptions::default()).with_differences().check_steps(3);
    }
}

#[test]
fn a_dense_vae() {
    check(Vae::dense());
}

#[test]
fn a_convolutional_vae_on_bytes() {
    let source = Source::bytes(Layout::Blocks([3, 11, 14]));
    check(Vae { batch: 3, source, conv: &[5, 6], hidden: &[], activation: Activation::Silu, ..Vae::dense() });
}

#[test]
fn an_importance_weighted_gaussian_vae_with_class_priors() {
    check(Vae { draws: 5, classes: 3, gaussian: true, activation: Activation::Sigmoid, ..Vae::dense() });
}
