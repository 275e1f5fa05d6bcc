//! The three products of each kind of layer, on every main loop and a spread of its tiles.

use elbo::Gpu;
use elbo::graph::{Layout, SHIFT, Source, Window};
use elbo::plan::{MainLoop, PlanError, PlanOptions, Precision, Schedule, Tile, plan};
use rand::RngExt;

use crate::support::{Data, Trial, Twin, both_sorts, gpu, in_patches, seeded};

/// Two layers, there and back, so that the second has all three products. With no window they are dense.
fn there_and_back(batch: usize, source: Source, middle: usize, window: Option<Window>) -> Twin {
    let mut net = Twin::new(batch, source);
    // With mixed signs, a misplaced term changes its sum the most.
    net.preset(SHIFT, vec![0.5]);
    let (hidden, output);
    if let Some(window) = window {
        hidden = net.convolution("there", net.input, middle, window);
        output = net.transposed_convolution("back", hidden, source.layout, window);
    } else {
        hidden = net.dense("there", net.input, middle);
        output = net.dense("back", hidden, source.layout);
    }
    let log_variance = net.constant(0.0);
    let loss = net.gaussian(output, log_variance);
    net.output(hidden);
    net.output(output);
    net.minimise(&[loss], &[]);
    net
}

/// Both products of two activations, each with both gradients.
fn attention() -> Twin {
    let mut net = Twin::new(3, Source::floats([5, 7, 6]));
    net.preset(SHIFT, vec![0.5]);
    let queries = net.convolution("queries", net.input, 10, Window::new(1, 1, 0));
    let [keys, values] =
        [("keys", 10), ("values", 7)].map(|it| net.convolution(it.0, net.input, it.1, Window::new(2, 1, 0)));
    let scores = net.matmul(queries, keys, true);
    let mixed = net.matmul(scores, values, false);
    let loss = net.square(mixed);
    net.output(scores);
    net.output(mixed);
    net.minimise(&[loss], &[]);
    net
}

fn layers() -> [Twin; 6] {
    let uneven = Window { kernel: [3, 5], stride: [2, 3], padding: [[0, 1], [2, 1]] };
    [
        there_and_back(70, Source::floats(301), 45, None),
        there_and_back(5, in_patches(Source::floats([3, 13, 18])), 9, Some(Window::HALVING)),
        there_and_back(3, Source::floats([5, 14, 11]), 18, Some(Window::HALVING)),
        there_and_back(7, in_patches(Source::floats([1, 10, 7])), 5, Some(Window::HALVING)),
        there_and_back(3, Source::floats([6, 10, 13]), 7, Some(uneven)),
        attention(),
    ]
}

fn check(gpu: &Gpu, twin: &Twin, main_loop: MainLoop, rank: usize) -> Vec<Tile> {
    let options = PlanOptions { main_loop: Some(main_loop), rank, schedule: Schedule::Shared, ..Default::default() };
    let data = Data::uniform(twin.source, twin.batch);
    let mut trial = Trial::new(gpu, twin, &data, options);
    trial.check_whole_batch();
    trial.tiles()
}

/// The best tiles for the adapter, and seeded others for both sorts of device.
fn check_spread(main_loop: MainLoop) {
    let (mut random, mut tiles) = (seeded(main_loop as u64), vec![]);
    for twin in layers() {
        tiles.extend(check(&gpu(), &twin, main_loop, 0));
        for gpu in both_sorts() {
            tiles.extend(check(&gpu, &twin, main_loop, random.random_range(1..1 << 20)));
        }
    }
    tiles.retain(|tile| tile.main_loop == main_loop);
    assert!(tiles.iter().any(|tile| tile.workers[2] > 1), "no sum was split inside a workgroup");
    assert!(tiles.iter().any(|tile| tile.splits > 1), "no sum was split across workgroups");
    assert!(tiles.iter().any(|tile| tile.blocks != [1, 1]), "no thread had several blocks");
}

#[test]
fn register_tiles() {
    check_spread(MainLoop::Registers);
}

#[test]
fn staged_tiles() {
    check_spread(MainLoop::Staged);
}

#[test]
fn cooperative_tiles() {
    if gpu().profile().matrix_units.is_some() {
        return check_spread(MainLoop::Cooperative);
    }
    let options = PlanOptions { precision: Precision::F16, ..Default::default() };
    let error = plan(&layers()[0].graph, gpu().profile(), options).unwrap_err();
    assert!(matches!(error, PlanError::NoMatrixUnits(_)) && error.to_string().contains("`precision=f32`"), "{error}");
    eprintln!("skipped the cooperative main loop: {error}");
}

#[test]
fn convolutions_of_any_kernel_stride_and_padding() {
    let mut random = seeded(11);
    let mut windows =
        vec![Window::new(3, 1, 1), Window::new(1, 1, 0), Window::new(1, 2, 0), Window::new(1, 1, 1), Window::HALVING];
    windows.extend((0..5).map(|_| {
        let mut pair = |least: usize, most: usize| [(); 2].map(|()| random.random_range(least..=most));
        Window { kernel: pair(1, 5), stride: pair(1, 4), padding: [pair(0, 3), pair(0, 3)] }
    }));
    for (window, gpu) in windows.into_iter().zip(both_sorts().iter().cycle()) {
        let layout =
            Layout::Picture([random.random_range(1..7), random.random_range(5..10), random.random_range(5..10)]);
        println!("{window:?} on {layout:?}");
        let twin = there_and_back(3, Source::floats(layout), random.random_range(1..7), Some(window));
        let data = Data::uniform(twin.source, 5);
        Trial::new(gpu, &twin, &data, PlanOptions::default()).with_differences().check_steps(2);
    }
}
