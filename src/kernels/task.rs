//! A task is a fused kernel: a main loop and its epilogue.

use super::reduction::UNROLL;
use super::staging::Memory;
use super::{Epilogue, Product, Reduction, Storage, Tensor, Tile};
use crate::gpu::Profile;

/// Moving a byte takes about as long as this many operations.
const FLOPS_A_BYTE: f64 = 10.0;

/// A main loop, and how its work is shared out.
#[derive(Clone, Debug)]
pub(super) enum Main {
    /// With `keeps_rows`, each thread has four rows to itself.
    Map {
        /// The consecutive vec4s of the output that one workgroup takes.
        span: usize,
        keeps_rows: bool,
    },
    Reduce {
        reduction: Reduction,
        input: Tensor,
        outputs_a_group: usize,
        iterations: usize,
        unroll: usize,
    },
    Product {
        product: Product,
        operands: [Tensor; 2],
        tile: Tile,
    },
}

/// A fused kernel: one WGSL function, and the workgroups that run it.
#[derive(Clone, Debug)]
pub struct Task {
    /// The layer, and what is done for it.
    pub name: String,
    /// How many workgroups run it.
    pub groups: usize,
    /// Whether it adds up the partial results of the split task of its name.
    pub reduces_split_k: bool,
    pub(super) main: Main,
    pub(super) epilogue: Epilogue,
    pub(super) memory: Memory,
}

impl Task {
    /// An epilogue alone. In a chain, a workgroup takes the chain's `rows`.
    pub(crate) fn map(name: String, epilogue: Epilogue, profile: &Profile, rows: Option<usize>) -> Self {
        let outputs = epilogue.rows * epilogue.width;
        let each = (outputs / (4 * profile.saturating_groups() * profile.threads)).clamp(1, profile.vec4s_a_thread);
        let span = rows.map_or(each * profile.threads, |rows| rows * epilogue.width);
        let main = Main::Map { span, keeps_rows: rows.is_some() && !profile.cheap_barriers };
        Self { name, groups: outputs.div_ceil(span), reduces_split_k: false, main, epilogue, memory: Memory::default() }
    }

    /// `splits` workgroups share each output.
    pub(crate) fn reduce(
        name: String,
        epilogue: Epilogue,
        profile: &Profile,
        (reduction, input): (Reduction, Tensor),
        [outputs_a_group, splits]: [usize; 2],
    ) -> Self {
        let slices = profile.threads / outputs_a_group;
        let each = reduction.length.div_ceil(slices * splits);
        let unroll = if profile.prefetches { each.min(UNROLL) } else { 1 };
        let main = Main::Reduce { reduction, input, outputs_a_group, iterations: each.div_ceil(unroll), unroll };
        let memory = Memory { scratch: if slices > 1 { profile.threads } else { 0 }, ..Memory::default() };
        let groups = reduction.outputs().div_ceil(outputs_a_group) * splits;
        Self { name, groups, reduces_split_k: false, main, epilogue, memory }
    }

    pub(crate) fn product(
        name: String,
        epilogue: Epilogue,
        product: Product,
        operands: [Tensor; 2],
        tile: Tile,
    ) -> Self {
        let (groups, memory) = (tile.groups(&product), tile.memory(&product));
        Self { name, groups, reduces_split_k: false, main: Main::Product { product, operands, tile }, epilogue, memory }
    }

    /// Its name, and its role where it has a share in a split.
    pub fn label(&self) -> String {
        if self.reduces_split_k { format!("{} split-K sum", self.name) } else { self.name.clone() }
    }

    /// The same task with another tile of as many splits.
    pub(crate) fn with_tile(self, tile: Tile) -> Self {
        let Main::Product { product, operands, .. } = self.main else { return self };
        Self::product(self.name, self.epilogue, product, operands, tile)
    }

    pub(crate) fn tiled_product(&self) -> Option<(Product, Tile)> {
        if let Main::Product { product, tile, .. } = self.main { Some((product, tile)) } else { None }
    }

    /// A product's M, N and K, and its tile.
    pub fn tiling(&self) -> Option<([usize; 3], Tile)> {
        self.tiled_product().map(|(product, tile)| (product.sizes(), tile))
    }

    /// The useful floating-point operations of its product.
    pub fn flops(&self) -> f64 {
        self.tiled_product().map_or(0.0, |(product, _)| product.flops())
    }

    /// The operations of its product with every tile counted whole.
    pub fn padded_flops(&self) -> f64 {
        self.tiled_product().map_or(0.0, |(product, tile)| tile.padded_flops(&product))
    }

    /// The terms that one thread adds in a row.
    pub fn terms(&self) -> usize {
        match &self.main {
            Main::Map { .. } => 1,
            Main::Reduce { iterations, unroll, .. } => iterations * unroll,
            Main::Product { product, tile, .. } => tile.terms(product),
        }
    }

    /// The bytes of the tensors that it reads and writes in device memory, each counted once.
    pub fn bytes(&self) -> usize {
        let operands = match &self.main {
            Main::Map { .. } => &[],
            Main::Reduce { input, .. } => std::slice::from_ref(input),
            Main::Product { operands, .. } => operands,
        };
        let tensors = operands.iter().chain(self.epilogue.tensors());
        tensors.filter(|it| !matches!(it.storage, Storage::Workgroup(_))).map(|it| it.bytes().len()).sum()
    }

    /// A rough measure of its time, in floating-point operations.
    pub(crate) fn work(&self) -> f64 {
        self.padded_flops() + FLOPS_A_BYTE * self.bytes() as f64
    }
}
