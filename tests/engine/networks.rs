//! Whole training steps, fused as in real use.

use elbo::graph::Source;
use elbo::plan::{MainLoop, PlanOptions, Precision, Schedule};
use elbo::{Activation, Gpu};

use crate::support::{Trial, Vae, both_sorts, gpu, in_patches, posing_as};

fn check(gpu: &Gpu, vae: Vae, schedule: Schedule) {
    let (twin, data) = (vae.twin(), vae.data());
    Trial::new(gpu, &twin, &data, PlanOptions { schedule, ..Default::default() }).with_differences().check_steps(3);
}

#[test]
fn every_schedule_takes_the_same_steps() {
    for gpu in both_sorts() {
        for schedule in [Schedule::Plain, Schedule::Shared, Schedule::Chained] {
            check(&gpu, Vae { batch: 37, ..Vae::dense() }, schedule);
        }
    }
}

/// Small networks share one shader on a software driver, and not on a GPU. Here each gets the other form.
#[test]
fn one_shader_for_all_tasks_or_one_a_dispatch() {
    let convolutional = Vae { batch: 3, source: in_patches(Source::bytes([1, 6, 7])), conv: &[3], ..Vae::dense() };
    for (profile, vae, shared) in
        [("software", Vae::dense(), false), ("software", convolutional, true), ("nvidia", Vae::dense(), true)]
    {
        let options = PlanOptions { generic_shader: Some(shared), ..Default::default() };
        Trial::new(&posing_as(profile), &vae.twin(), &vae.data(), options).check_steps(2);
    }
}

#[test]
fn a_convolutional_vae_on_bytes() {
    let source = in_patches(Source::bytes([3, 11, 14]));
    let vae = Vae { batch: 3, source, conv: &[5, 6], hidden: &[], activation: Activation::Silu, ..Vae::dense() };
    both_sorts().iter().for_each(|gpu| check(gpu, vae, Schedule::Fastest));
}

#[test]
fn an_importance_weighted_gaussian_vae_with_class_priors() {
    let vae = Vae { draws: 5, classes: 3, gaussian: true, activation: Activation::Tanh, ..Vae::dense() };
    both_sorts().iter().for_each(|gpu| check(gpu, vae, Schedule::Fastest));
}

#[test]
fn a_batch_of_one_within_the_default_limits_of_webgpu() {
    let source = in_patches(Source::floats([1, 3, 2]));
    let vae = Vae { batch: 1, source, conv: &[1], hidden: &[], latents: 1, gaussian: true, ..Vae::dense() };
    // A lone ReLU may be dead, and would hide every gradient.
    let vae = Vae { activation: Activation::LeakyRelu, ..vae };
    check(&posing_as("webgpu"), vae, Schedule::Fastest);
}

/// Only at such sizes does a GPU get the tiles that it trains with.
#[test]
fn a_vae_of_ordinary_size_under_the_plans_of_gpus() {
    let source = Source::bytes(784);
    let vae = Vae { batch: 128, source, hidden: &[400], latents: 20, activation: Activation::Silu, ..Vae::dense() };
    let (twin, data) = (vae.twin(), vae.data());
    for profile in ["nvidia", "apple"] {
        Trial::new(&posing_as(profile), &twin, &data, PlanOptions::default()).check_whole_batch();
    }
}

/// On a software driver, rows of 125 to 128 floats lie a cache line apart.
#[test]
fn rows_with_gaps_between_them() {
    let source = Source::floats(126);
    let vae = Vae { source, hidden: &[128], gaussian: true, activation: Activation::Tanh, ..Vae::dense() };
    for vae in [vae, Vae { draws: 3, ..vae }] {
        Trial::new(&posing_as("software"), &vae.twin(), &vae.data(), PlanOptions::default()).check_steps(2);
    }
}

/// The sigmoid of zero padding is not zero, so weights could learn from it.
#[test]
fn padding_stays_inert() {
    let vae = Vae { hidden: &[5], classes: 2, activation: Activation::Sigmoid, ..Vae::dense() };
    Trial::new(&gpu(), &vae.twin(), &vae.data(), PlanOptions::default()).check_steps(12);
}

#[test]
fn f16_products_mix_with_f32_ones() {
    if gpu().profile().matrix_units.is_none() {
        return eprintln!("skipped f16 training: {} has no matrix units", gpu().profile().name);
    }
    let source = Source::bytes(101);
    let vae = Vae { batch: 67, source, hidden: &[70], activation: Activation::Tanh, ..Vae::dense() };
    let (twin, data) = (vae.twin(), vae.data());
    let options = PlanOptions { precision: Precision::F16, schedule: Schedule::Shared, ..Default::default() };
    let mut trial = Trial::new(&gpu(), &twin, &data, options);
    assert!(trial.tiles().iter().any(|tile| tile.main_loop == MainLoop::Cooperative));
    trial.check_steps(3);
}
