//! The benchmark's shaders in real GPU compilers, which need no GPU. `run`, beside this file, sets them up.

mod radv;
mod shaders;
mod spirv;

use std::process::Command;

use radv::{Chip, Radv, Usage};
use rayon::prelude::*;
use shaders::Shader;

/// A product of more MFLOP than this lasts long enough for its dispatch's occupancy to matter.
const LARGE_PRODUCT: f64 = 50.0;
/// With fewer waves than this, a SIMD idles while they wait for memory.
const FEWEST_WAVES: u32 = 3;

#[test]
#[ignore = "needs RADV set up for navi21: use tests/compilers/run"]
fn navi21_spills_nothing_and_keeps_waves_for_large_products() {
    check(Chip::Navi21, |shader, usage| {
        usage.spills == 0 && (shader.mflop <= LARGE_PRODUCT || usage.waves >= FEWEST_WAVES)
    });
}

#[test]
#[ignore = "needs RADV set up for navi31: use tests/compilers/run"]
fn navi31_spills_nothing_around_matrix_units() {
    check(Chip::Navi31, |_, usage| usage.spills == 0);
}

/// Cooperative matrices are wgpu's own extension of WGSL, so Tint cannot read the shaders that use them.
#[test]
#[ignore = "needs Tint: use tests/compilers/run"]
fn tint_accepts_every_shader_in_standard_wgsl() {
    let status = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compilers/tint.mjs"))
        .args(shaders::select(false).iter().map(|it| &it.path))
        .status();
    assert!(status.expect("Tint needs node").success(), "Tint did not accept them all");
}

/// Prints what each of the chip's shaders uses, and fails with the rows of those that do not pass.
fn check(chip: Chip, passes: impl Fn(&Shader, &Usage) -> bool) {
    let (radv, shaders) = (Radv::open(chip), shaders::select(chip.has_matrix_units()));
    let usages: Vec<_> = shaders.par_iter().map(|it| radv.compile(it)).collect();

    let header = format!("{:22} registers spills scratch    LDS waves    MFLOP  dispatch", chip.family());
    let (mut table, mut failures) = (Vec::new(), Vec::new());
    for (shader, usage) in shaders.iter().zip(&usages) {
        let (Shader { label, mflop, dispatch, .. }, Usage { registers, spills, scratch, lds, waves }) = (shader, usage);
        let row = format!("{label:22} {registers:9} {spills:6} {scratch:7} {lds:6} {waves:5} {mflop:8.1}  {dispatch}");
        if !passes(shader, usage) {
            failures.push(row.clone());
        }
        table.push(row);
    }
    println!("{header}\n{}", table.join("\n"));
    assert!(failures.is_empty(), "{} of {} fail:\n{header}\n{}", failures.len(), table.len(), failures.join("\n"));
}
