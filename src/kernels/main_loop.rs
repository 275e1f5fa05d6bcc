//! Fills in the templates of `shaders/loops/`.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::product::View;
use super::task::Main;
use super::template::{Code, render, sizes};
use super::{Lanes, MainLoop, Product, Storage, Task, Tensor, Tile};
use crate::gpu::Profile;

impl Task {
    /// `generic` code guards every edge, so that it is the same for all sizes.
    pub(super) fn main_loop(&self, profile: &Profile, generic: bool) -> Code {
        let (rows, width, threads) = (self.epilogue.rows, self.epilogue.width, profile.threads);
        let mut code = match self.main {
            Main::Map { span, keeps_rows } => Code {
                text: render("loops/map.wgsl", context! { threads, keeps_rows }),
                sizes: sizes([("m", rows), ("outputs", rows * width), ("span", span)]),
            },
            Main::Sum { reduction, terms, across, iterations, unroll } => {
                let Lanes { period, used, step: lane_step } = reduction.lanes.unwrap_or(Lanes::all(1));
                let [outer, depth] = reduction.strides(terms.width, terms.gap).expect("irregular sums get no gaps");
                let (soft, fold, arena) = (reduction.soft, reduction.fold, terms.arena);
                Code {
                    text: render("loops/sum.wgsl", context! { threads, across, unroll, soft, fold, arena, lane_step }),
                    sizes: sizes([
                        ("outputs", reduction.outputs()),
                        ("n", reduction.inner),
                        ("column_tiles", reduction.outputs().div_ceil(across)),
                        ("iterations", iterations),
                        ("a_offset", terms.offset),
                        ("a_side", outer),
                        ("a_pitch", depth),
                        ("a_depth", reduction.depth),
                        ("period", period),
                        ("used", used),
                    ]),
                }
            }
            Main::Product { product, operands, tile } => {
                product_code(&product, operands, &tile, rows * width / tile.splits, profile, generic)
            }
        };
        code.sizes.insert("width".into(), width);
        code
    }

    /// The range of its cells' `channel`.
    pub(super) fn channels(&self) -> usize {
        self.tiling().map_or(self.epilogue.width, |([_, n, _], _)| n / 4)
    }
}

fn product_code(
    product: &Product,
    tensors: [Tensor; 2],
    tile: &Tile,
    outputs: usize,
    profile: &Profile,
    generic: bool,
) -> Code {
    let ([m, n, k], [rows, columns, depth]) = (product.sizes(), tile.sizes());
    let [row_tiles, column_tiles, iterations] = tile.counts(product);
    let mut all = sizes([
        ("m", m),
        ("n", n / 4),
        ("outputs", outputs),
        ("row_tiles", row_tiles),
        ("column_tiles", column_tiles),
        ("splits", tile.splits),
        ("iterations", iterations),
    ]);
    for ((name, matrix), tensor) in ["a", "b"].into_iter().zip(product.operands()).zip(tensors) {
        let (side, depth) = if matrix.along_depth { (matrix.rows, matrix.width) } else { (matrix.width, matrix.rows) };
        let own = [("side", side), ("depth", depth), ("offset", tensor.offset), ("pitch", matrix.width + tensor.gap)];
        all.extend(own.map(|(field, size)| (format!("{name}_{field}"), size)));
    }
    if let Some(window) = product.window {
        let [height, width] = [window.large.height, window.large.width].map(|side| side.div_ceil(window.stride));
        all.extend(sizes([("phase_height", height), ("phase_width", width)]));
    }
    // Only the loops that stage their tiles end the last split early.
    let ragged_depth = if tile.main_loop == MainLoop::Registers {
        iterations * depth * tile.splits != k || (generic && (depth > 4 || !product.operands()[0].along_depth))
    } else {
        all.insert("all_iterations".into(), k.div_ceil(depth));
        k % depth != 0
    };
    let context = context! {
        threads => profile.threads,
        prefetches => profile.prefetches,
        halves_in_fours => profile.halves_in_fours,
        tile => Serde(tile),
        members => tile.members(),
        quads => Serde([rows / 4, columns / 4]),
        window => Serde(product.window),
        phases => product.phases(),
        ragged => generic || row_tiles * rows * column_tiles * columns * product.phases() != 4 * outputs,
        ragged_depth => ragged_depth.to_string(),
        several_iterations => tile.main_loop != MainLoop::Registers && k > depth,
        operands => Vec::from([0, 1].map(|axis| operand(product, axis, tensors[axis], tile, profile.threads, generic))),
    };
    Code { text: render(&format!("loops/{}.wgsl", tile.main_loop), context), sizes: all }
}

fn operand(product: &Product, axis: usize, tensor: Tensor, tile: &Tile, threads: usize, generic: bool) -> Value {
    let (matrix, staging) = (product.operands()[axis], tile.staging(product)[axis]);
    let bounds = product.window.and_then(|window| match matrix.view {
        View::Windows if window.padding > 0 => Some(window.large),
        View::PhaseWindows => Some(window.small),
        _ => None,
    });
    let (vec4s, parts) = (staging.rows * staging.width, staging.parts(threads));
    let ragged_side = generic || !product.sizes()[axis].is_multiple_of(tile.sizes()[axis]);
    // Where a thread's loads lie fixed distances apart, one address serves them all.
    let evenly_spaced = matrix.view == View::Plain && (!ragged_side || parts.iter().all(|part| part.side == 0));
    let offsets =
        (0..vec4s).step_by(threads).map(|at| at / staging.width * (matrix.width + tensor.gap) + at % staging.width);
    context! {
        name => ["a", "b"][axis],
        view => Serde(matrix.view),
        along_depth => matrix.along_depth,
        // A's rows should run along the depth, and B's across it.
        transposed => matrix.along_depth == (axis == 1),
        team => tile.team[axis],
        ragged_side,
        bounds => Serde(bounds),
        type => if tensor.storage == Storage::F16 { "vec4<f16>" } else { "vec4f" },
        stored_row => tensor.stored_row("row"),
        load => tensor.guarded_load("address", "inside"),
        parts => Serde(parts),
        offsets => Serde(evenly_spaced.then(|| Vec::from_iter(offsets))),
        loaders => Serde((vec4s < threads).then_some(vec4s)),
        ..Value::from(Serde(staging))
    }
}
