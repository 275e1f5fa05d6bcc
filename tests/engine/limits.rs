//! Work beyond one dispatch's or one buffer's limits is split, or refused with a remedy.

use elbo::bench::Workload;
use elbo::gpu::Profile;
use elbo::graph::{Graph, Source, Window};
use elbo::plan::{PlanError, PlanOptions, Schedule, plan};

use crate::support::{Data, Trial, Twin, Vae, both_sorts, gpu, posing_as, with_binding_bytes};

#[test]
fn more_workgroups_than_fit_one_axis() {
    // Tiny workgroups on a vast device make for the most of them.
    let gpu = gpu().with_profile(Profile { units: 1 << 20, ..posing_as("software").profile().clone() });
    let mut net = Twin::new(530_001, Source::floats(1));
    let output = net.dense("layer", net.input, 1);
    net.report("output", output);
    let data = Data::uniform(net.source, net.batch);
    let mut trial = Trial::new(&gpu, &net, &data, PlanOptions { schedule: Schedule::Shared, ..Default::default() });
    assert!(trial.program.plan().dispatches().iter().any(|dispatch| dispatch.groups > 65_535));
    trial.check_whole_batch();
}

#[test]
fn long_dispatches_give_the_same_results_in_several_launches() {
    let vae = Vae { batch: 150, ..Vae::dense() };
    let (twin, data) = (vae.twin(), vae.data());
    for gpu in both_sorts() {
        let gpu = gpu.with_profile(Profile { submission_flops: 1e4, ..gpu.profile().clone() });
        let mut trial = Trial::new(&gpu, &twin, &data, PlanOptions::default());
        assert!(trial.program.plan().dispatches().iter().all(|dispatch| dispatch.launches.len() > 1));
        trial.check_steps(2);
    }
}

#[test]
fn no_launch_on_large_pictures_outlasts_a_watchdog() {
    let conv64 = Workload::named("conv64").unwrap();
    let workload = Workload { shape: vec![3, 256, 256], batch_size: 256, ..conv64 };
    let profile = Profile::built_in("apple").unwrap();
    let plan = workload.plan(&profile, PlanOptions::default()).unwrap();
    assert!(plan.tasks().any(|task| task.flops() > 2.0 * profile.submission_flops));
    for dispatch in plan.dispatches() {
        let flops: f64 = dispatch.tasks.iter().map(|task| task.padded_flops()).sum();
        assert!(dispatch.launches.iter().map(|launch| launch.work).sum::<f64>() >= flops);
        assert!(dispatch.launches.iter().all(|launch| launch.work <= profile.submission_flops));
        assert!(dispatch.launches.iter().flat_map(|launch| launch.groups.clone()).eq(0..dispatch.groups));
    }
}

#[test]
fn tensors_spread_over_several_buffers() {
    const BINDING: usize = 32 << 10;
    let vae = Vae { batch: 150, ..Vae::dense() };
    let (twin, data) = (vae.twin(), vae.data());
    let mut trial = Trial::new(&with_binding_bytes(BINDING), &twin, &data, PlanOptions::default());
    assert!(trial.program.plan().bytes() > 3 * BINDING);
    trial.check_steps(2);
}

#[test]
fn a_refused_batch_comes_with_a_size_that_fits() {
    for (name, profile) in Workload::NAMES.iter().flat_map(|name| Profile::BUILT_IN.map(|profile| (name, profile))) {
        let (mut workload, mut profile) = (Workload::named(name).unwrap(), Profile::built_in(profile).unwrap());
        profile.binding_bytes = 32 << 20;
        workload.batch_size = 1 << 20;
        let error = workload.plan(&profile, PlanOptions::default()).unwrap_err().to_string();
        let advice = error.split_once("`batch_size=").and_then(|(_, rest)| rest.split('`').next()?.parse().ok());
        workload.batch_size = advice.unwrap_or_else(|| panic!("{name}: {error}"));
        workload.plan(&profile, PlanOptions::default()).unwrap_or_else(|again| panic!("{error}, but then {again}"));
    }
}

#[test]
fn the_advice_holds_when_adams_moments_take_much_of_the_room() {
    let source = Source::floats(60);
    let graph = |batch| Vae { batch, source, hidden: &[60; 8], ..Vae::dense() }.twin().graph;
    for name in Profile::BUILT_IN {
        let profile = Profile { binding_bytes: 256 << 10, ..Profile::built_in(name).unwrap() };
        for batch in [300, 1000, 30_000] {
            let error = plan(&graph(batch), &profile, PlanOptions::default()).unwrap_err();
            let PlanError::BatchTooLarge { fitting_batch, .. } = error else { panic!("{error}") };
            let again = plan(&graph(fitting_batch), &profile, PlanOptions::default());
            again.unwrap_or_else(|again| panic!("{error}, but then {again}"));
        }
    }
}

#[test]
fn weights_span_several_buffers() {
    const BINDING: usize = 32 << 10;
    let vae = Vae { batch: 3, source: Source::floats(60), hidden: &[60, 44], ..Vae::dense() };
    let (twin, data) = (vae.twin(), vae.data());
    assert!(4 * twin.graph.tensors().map(|(_, shape)| shape.iter().product::<usize>()).sum::<usize>() > BINDING);
    Trial::new(&with_binding_bytes(BINDING), &twin, &data, PlanOptions::default()).check_steps(2);
}

#[test]
fn a_deep_forward_pass_takes_the_memory_of_a_few_layers() {
    let (mut graph, layer_bytes) = (Graph::new(8).unwrap(), 8 * 16 * 64 * 64 * 4);
    let mut x = graph.examples(Source::floats([16, 64, 64])).unwrap().input;
    for layer in 0..30 {
        let change = graph.convolution(&layer.to_string(), x, 16, Window::new(3, 1, 1)).unwrap();
        x = graph.add(x, change).unwrap();
    }
    graph.output(x);
    for profile in Profile::BUILT_IN.map(|name| Profile::built_in(name).unwrap()) {
        assert!(plan(&graph, &profile, PlanOptions::default()).unwrap().bytes() < 3 * layer_bytes, "{}", profile.name);
    }
}

#[test]
fn one_tensor_beyond_a_buffer_is_refused() {
    let profile = Profile { binding_bytes: 1 << 20, ..Profile::built_in("webgpu").unwrap() };
    let error = Workload::named("mlp").unwrap().plan(&profile, PlanOptions::default()).unwrap_err().to_string();
    assert!(error.contains("need 2 MiB") && error.contains("at most 1 MiB") && error.contains("narrower"), "{error}");
}
