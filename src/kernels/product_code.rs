//! Fills in the templates of `shaders/product/`.

use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use super::product::View;
use super::template::{Code, sizes};
use super::{Direction, MainLoop, Product, ProductKind, Storage, Tensor, Tile};
use crate::gpu::Profile;

const OPERANDS: [&str; 2] = ["a", "b"];

pub(super) struct ProductCode<'a> {
    pub product: Product,
    pub operands: [Tensor; 2],
    pub tile: Tile,
    pub profile: &'a Profile,
    /// Whether it guards every edge, so that it is the same for all sizes.
    pub generic: bool,
}

/// A block of an operand to load, and the multiply-adds that can then run.
#[derive(Serialize)]
struct BlockLoad {
    operand: &'static str,
    index: usize,
    name: String,
    /// The names of a, b and c in c += a b.
    products: Vec<[String; 3]>,
}

impl ProductCode<'_> {
    /// `outputs` counts the vec4s of the result.
    pub fn render(&self, outputs: usize) -> Code {
        let Self { product, tile, profile, generic, .. } = *self;
        let ([m, n, k], [tile_m, tile_n, tile_k]) = (product.sizes(), tile.sizes());
        let [row_tiles, column_tiles, iterations] = tile.counts(&product);
        let covered = row_tiles * tile_m * column_tiles * tile_n * product.batches();
        let has_phases = product.convolution().is_some() && product.batches() > 1;
        let matrix_load = |axis: usize| if self.is_transposed(axis) { "coopLoad" } else { "coopLoadT" };
        let context = context! {
            TILE_M => tile_m,
            TILE_N => tile_n,
            BLOCKS_M => tile.blocks[0],
            BLOCKS_N => tile.blocks[1],
            WORKERS_M => tile.workers[0],
            WORKERS_N => tile.workers[1],
            WORKERS_K => tile.workers[2],
            WORKERS => tile.worker_count(),
            UNROLL => tile.unroll,
            SIDE => tile.side,
            BATCHES => product.batches(),
            PARTIAL_TILES => generic || covered != 4 * outputs,
            PARTIAL_K => self.may_overrun_k(),
            ELEMENTS_A_SLOT => if profile.vec4_f16_loads { 1 } else { 4 },
            has_phases,
            // A row of C is then one pixel, and not a whole row of its tensor.
            rows_are_pixels => !product.is_dense(),
            several_iterations => k > tile_k,
            outputs_a_thread => (4 * tile.workers[0] * tile.workers[1]).div_ceil(profile.threads),
            accumulators => self.accumulators(),
            order => Serde(self.multiply_order()),
            matrix => format!("coop_mat{0}x{0}", tile.side),
            matrix_loads => context! { a => matrix_load(0), b => matrix_load(1) },
            ..self.geometry()
        };
        let sizes = sizes([
            ("m", m),
            ("n", n / 4),
            ("outputs", outputs),
            ("row_tiles", row_tiles),
            ("column_tiles", column_tiles),
            ("splits", tile.splits),
            ("iterations", iterations),
            ("all_iterations", k.div_ceil(tile_k)),
        ]);
        let main_loop = format!("product/{}.wgsl", tile.main_loop);
        let store = match tile.main_loop {
            MainLoop::Cooperative => None,
            _ if tile.workers[2] > 1 => Some("product/store_sliced.wgsl"),
            _ if profile.prefetches => Some("product/store_prefetched.wgsl"),
            _ => Some("product/store_serial.wgsl"),
        };
        let pixels = product.convolution().map(|_| "product/convolution.wgsl");
        let templates = [pixels, Some("product/tile.wgsl"), store, Some(&main_loop)];
        let main = Code::render(&Vec::from_iter(templates.into_iter().flatten()), &context, sizes);
        self.operand(0).followed_by(self.operand(1)).followed_by(main).with_constants(&context)
    }

    fn operand(&self, axis: usize) -> Code {
        let Self { product, tile, generic, .. } = *self;
        let (matrix, tensor, threads) = (product.operands()[axis], self.operands[axis], self.profile.threads);
        let (staging, pitch) = (tile.staging(&product)[axis], matrix.width + tensor.gap);
        let (vec4s, loads) = (staging.rows * staging.width, staging.loads(threads));
        let partial_mn = generic || !matrix.extent()[0].is_multiple_of(tile.sizes()[axis]);
        let evenly_spaced = matrix.view == View::RowMajor && (!partial_mn || loads.iter().all(|load| load.mn == 0));
        let load_offsets = (0..vec4s).step_by(threads).map(|at| at / staging.width * pitch + at % staging.width);
        let [height, width] = product.convolution().and_then(|it| it.bounds(matrix.view)).unwrap_or_default();
        let context = context! {
            K_MAJOR => matrix.k_major,
            PARTIAL_MN => partial_mn,
            // Both are 0 where no load can fall outside the picture or the kernel.
            Y_BOUND => height,
            X_BOUND => width,
            BATCH_STRIDE => if let ProductKind::Batched { .. } = product.kind { tensor.pitch() } else { 0 },
            WORKERS_MN => tile.workers[axis],
            TILE_ROWS => staging.rows,
            TILE_WIDTH => staging.width,
            K_STEP => if matrix.k_major { staging.width } else { staging.rows },
            LOADS => loads.len(),
            // The threads that stage this tile: fewer than all if it has fewer vec4s.
            LOADERS => vec4s.min(threads),
            FIRST_SLOT => staging.start,
            ROW_SLOTS => staging.row_slots[0],
            FOUR_ROW_SLOTS => staging.row_slots[1],
            MN_SLOTS => staging.block_slots[0],
            K_SLOTS => staging.block_slots[1],
            transposed => self.is_transposed(axis),
            cooperative => tile.main_loop == MainLoop::Cooperative,
            element => if tensor.storage == Storage::F16 { "vec4<f16>" } else { "vec4f" },
            stored_row => tensor.stored_row("row"),
            load => tensor.predicated_load("address", "inside"),
            loads => Serde(loads),
            load_offsets => Serde(evenly_spaced.then(|| Vec::from_iter(load_offsets))),
        };
        let (mn, k) = if matrix.k_major { (matrix.rows, matrix.width) } else { (matrix.width, matrix.rows) };
        let sizes = sizes([("mn", mn), ("k", k), ("offset", tensor.offset), ("pitch", pitch)]);
        let staged = tile.main_loop != MainLoop::Registers;
        let blocks = if staged { "product/staged_operand.wgsl" } else { "product/registers_operand.wgsl" };
        let templates = [&format!("product/views/{}.wgsl", matrix.view), "product/operand.wgsl", blocks];
        let code = Code::render(&templates, &context, sizes).with_constants(&context);
        code.suffixed(OPERANDS[axis], &[]).with_suffixed_sizes(OPERANDS[axis])
    }

    fn geometry(&self) -> Value {
        let Some(it) = self.product.convolution() else { return context! {} };
        context! {
            INPUT_HEIGHT => it.input.height,
            INPUT_WIDTH => it.input.width,
            INPUT_CHANNEL_VEC4S => it.input.channel_vec4s,
            OUTPUT_HEIGHT => it.output.height,
            OUTPUT_WIDTH => it.output.width,
            OUTPUT_CHANNEL_VEC4S => it.output.channel_vec4s,
            KERNEL_WIDTH => it.kernel[1],
            STRIDE_Y => it.stride[0],
            STRIDE_X => it.stride[1],
            PADDING_TOP => it.padding[0],
            PADDING_LEFT => it.padding[1],
            PHASE_HEIGHT => it.phase_size()[0],
            PHASE_WIDTH => it.phase_size()[1],
            PHASE_TAPS_X => it.phase_taps()[1],
        }
    }

    /// A's rows should run along K, and B's across it.
    fn is_transposed(&self, axis: usize) -> bool {
        self.product.operands()[axis].k_major == (axis == 1)
    }

    fn may_overrun_k(&self) -> bool {
        let Self { product, tile, generic, .. } = *self;
        let (tile_k, [[_, k], [_, k_of_b]]) = (tile.sizes()[2], product.operands().map(|matrix| matrix.extent()));
        k != k_of_b
            || if tile.main_loop == MainLoop::Registers {
                let any_size_could = generic && (tile_k > 4 || product.direction == Direction::WeightGradient);
                any_size_could || tile.counts(&product)[2] * tile_k * tile.splits != k
            } else {
                // These loops end the last split early.
                k % tile_k != 0
            }
    }

    fn accumulators(&self) -> Vec<String> {
        let [down, across] = self.tile.blocks;
        (0..down * across).map(|index| format!("c{}_{}", index / across, index % across)).collect()
    }

    /// One operand's blocks are all loaded first and held. The other's are used as they come.
    fn multiply_order(&self) -> Vec<BlockLoad> {
        let Tile { main_loop, blocks, workers, .. } = self.tile;
        let held = match main_loop {
            MainLoop::Registers => usize::from(workers[0] == 1),
            MainLoop::Staged => usize::from(blocks[1] <= blocks[0]),
            MainLoop::Cooperative => 1,
        };
        let load = |axis: usize, index: usize| {
            let pairs = (0..blocks[held]).filter(|_| axis != held).map(|other| [(other, index), (index, other)][held]);
            let products = pairs.map(|(i, j)| [format!("a{i}"), format!("b{j}"), format!("c{i}_{j}")]).collect();
            BlockLoad { operand: OPERANDS[axis], index, name: format!("{}{index}", OPERANDS[axis]), products }
        };
        [held, 1 - held].into_iter().flat_map(|axis| (0..blocks[axis]).map(move |index| load(axis, index))).collect()
    }
}
