//! The WGSL of a task's main loop.

use minijinja::context;

use super::product_code::ProductCode;
use super::task::Main;
use super::template::{Code, sizes};
use super::{Lanes, Reducer, Task};
use crate::gpu::Profile;

impl Task {
    /// `generic` code guards every edge, so that it is the same for all sizes.
    pub(super) fn main_loop(&self, profile: &Profile, generic: bool) -> Code {
        let (rows, width) = (self.epilogue.rows, self.epilogue.width);
        let mut code = match self.main {
            Main::Map { span, keeps_rows } => {
                let sizes = sizes([("m", rows), ("outputs", rows * width), ("span", span)]);
                Code::render(&["map.wgsl"], &context! { keeps_rows }, sizes)
            }
            Main::Reduce { reduction, input, outputs_a_group, iterations, unroll } => {
                let lanes = reduction.lanes.unwrap_or(Lanes::all(1));
                let [outer, k] = reduction.strides(input.width, input.gap).expect("irregular sums get no gaps");
                let context = context! {
                    OUTPUTS => outputs_a_group,
                    SLICES => profile.threads / outputs_a_group,
                    UNROLL => unroll,
                    LANE_STEP => lanes.step,
                    logsumexp => reduction.reducer == Reducer::LogSumExp,
                    across_lanes => reduction.across_lanes,
                    load => input.predicated_load("address", "inside"),
                };
                let sizes = sizes([
                    ("outputs", reduction.outputs()),
                    ("n", reduction.inner),
                    ("k", reduction.length),
                    ("column_tiles", reduction.outputs().div_ceil(outputs_a_group)),
                    ("iterations", iterations),
                    ("offset", input.offset),
                    ("outer_stride", outer),
                    ("k_stride", k),
                    ("period", lanes.period),
                    ("used", lanes.used),
                ]);
                Code::render(&["reduce.wgsl"], &context, sizes).with_constants(&context)
            }
            Main::Product { product, operands, tile } => {
                ProductCode { product, operands, tile, profile, generic }.render(rows * width / tile.splits)
            }
        };
        code.sizes.insert("width".into(), width);
        code
    }

    /// The vec4s in one pixel of a product's output, or else in a whole row.
    pub(super) fn pixel_vec4s(&self) -> usize {
        self.tiling().map_or(self.epilogue.width, |([_, n, _], _)| n / 4)
    }
}
