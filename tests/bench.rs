//! The benchmarks check what they time. Nothing here asserts on speed.

use std::sync::LazyLock;

use elbo::bench::{
    ConvolutionSize, KernelError, KernelSizes, Workload, kernels, search_tiles, time_kernels, time_step,
};
use elbo::gpu::Profile;
use elbo::{Error, Gpu, Precision};

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::best().unwrap());

fn odd_sizes() -> KernelSizes {
    KernelSizes {
        // The deep one is split among workgroups.
        products: vec![[1, 1, 1], [37, 45, 70], [5, 3, 70_001]],
        convolutions: vec![
            ConvolutionSize { batch: 3, side: 7, channels: [3, 5] },
            ConvolutionSize { batch: 2, side: 6, channels: [5, 9] },
        ],
        stream: [33, 21],
    }
}

fn check_every_kernel(gpu: &Gpu) {
    for kernel in kernels(gpu.profile(), &odd_sizes()).unwrap() {
        let checked = kernel.check(gpu).unwrap_or_else(|error| panic!("{}: {error}", kernel.label()));
        if let (Some(rung), Some(tile)) = (kernel.name.strip_prefix("matmul/"), checked.tile()) {
            assert!(tile.to_string().starts_with(rung), "{} ran as {tile}", kernel.label());
        }
    }
}

#[test]
fn every_kernel_is_right_on_small_and_odd_sizes() {
    check_every_kernel(&GPU);
}

#[test]
fn every_kernel_is_right_as_planned_for_a_gpu() {
    check_every_kernel(&GPU.with_profile(Profile::built_in("webgpu").unwrap()));
}

#[test]
fn a_filter_keeps_the_ceilings_and_what_it_matches() {
    let sizes = odd_sizes();
    let timings: Vec<_> = time_kernels(&GPU, &sizes, "registers 37x").unwrap().map(Result::unwrap).collect();
    let names: Vec<_> = timings.iter().map(|timing| timing.kernel).collect();
    assert_eq!(names, ["ceiling/multiply-add", "ceiling/copy", "ceiling/dispatch", "matmul/registers"]);
    assert_eq!(timings[3].share_of_ceiling, Some(timings[3].gflops.unwrap() / timings[0].gflops.unwrap()));

    let refusal = time_kernels(&GPU, &sizes, "softmax").err().unwrap();
    assert!(matches!(&refusal, KernelError::NoMatch { known, .. } if known.contains("latent/kl")), "{refusal}");
}

#[test]
fn every_profile_takes_its_default_sizes_and_refuses_absurd_ones() {
    for profile in Profile::BUILT_IN.map(|name| Profile::built_in(name).unwrap()) {
        let sizes = KernelSizes::for_device(profile.kind);
        kernels(&profile, &sizes).unwrap();
        for shape in [[0, 1, 1], [usize::MAX; 3], [100_000; 3], [20_000, 20_000, 1]] {
            let refusal = kernels(&profile, &KernelSizes { products: vec![shape], ..sizes.clone() }).err();
            assert!(matches!(refusal, Some(Error::Option { option: "shape", .. })), "{shape:?} on {}", profile.name);
        }
    }
}

#[test]
fn a_timed_step_trains() {
    let timing = time_step(&GPU, &Workload::named("table").unwrap(), Precision::F32, true).unwrap();
    assert!(timing.last_loss < timing.first_loss, "{timing:?}");
    assert_eq!(timing.breakdown.len(), timing.dispatches);
}

#[test]
fn a_search_times_every_tile_of_the_products_that_its_filter_names() {
    let workloads = [Workload { hidden: vec![], batch_size: 4, ..Workload::named("table").unwrap() }];
    let refusal = search_tiles(&GPU, &workloads, Precision::F32, "softmax").err().unwrap();
    assert!(matches!(&refusal, KernelError::NoMatch { known, .. } if known.contains("encoder.mean")), "{refusal}");
    if GPU.profile().occupancy.is_some() {
        return eprintln!("skipped the search: a GPU has thousands of tiles to compile");
    }
    let searches: Vec<_> = search_tiles(&GPU, &workloads, Precision::F32, "decoder.dense.0.weight").unwrap().collect();
    let [Ok(search)] = &searches[..] else { panic!("{searches:?}") };
    assert_eq!(search.product, [8, 32, 4]);
    assert!(search.tiles.len() > 50 && search.tiles.is_sorted_by_key(|it| it.us) && search.tiles[0].us > 0.0);
    assert!(search.tiles.iter().any(|it| it.tile == search.planned.tile));
}
