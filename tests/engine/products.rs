//! The three products of each kind of layer, on every main loop and a spread of its tiles.

use elbo::Gpu;
use elbo::graph::{Layout, SHIFT, Source};
use elbo::plan::{MainLoop, PlanError, PlanOptions, Precision, Schedule, Tile, plan};
use rand::RngExt;

use crate::support::{Data, Trial, Twin, both_sorts, gpu, seeded};

/// Two layers, there and back, so that the second has all three products.
fn there_and_back(batch: usize, layout: Layout, middle: usize) -> Twin {
    let mut net = Twin::new(batch, Source::floats(layout));
    // With mixed signs, a misplaced term changes its sum the most.
    net.preset(SHIFT, vec![0.5]);
    let (hidden, output);
    if let Layout::Plain(_) = layout {
        hidden = net.dense("there", net.input, Layout::Plain(middle));
        output = net.dense("back", hidden, layout);
    } else {
        hidden = net.convolution("there", net.input, middle);
        output = net.transposed_convolution("back", hidden, layout);
    }
    let loss = net.gaussian(output, false, None);
    net.output(hidden);
    net.output(output);
    net.minimise(&[loss], &[]);
    net
}

fn layers() -> [Twin; 4] {
    [
        there_and_back(70, Layout::Plain(301), 45),
        there_and_back(5, Layout::Blocks([3, 13, 18]), 9),
        there_and_back(3, Layout::Picture([5, 14, 11]), 18),
        there_and_back(7, Layout::Blocks([1, 10, 7]), 5),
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
    assert!(tiles.iter().any(|tile| tile.team[2] > 1), "no sum was split inside a workgroup");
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
    assert!(matches!(error, PlanError::NoMatrixUnits(_)) && error.to_string().contains("--precision f32"), "{error}");
    eprintln!("skipped the cooperative main loop: {error}");
}
