//! The shaders to check, as `elbo bench train --dump` writes them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use assert_cmd::Command;
use rayon::prelude::*;
use walkdir::WalkDir;

/// Each GPU profile, with the precisions that are checked under it.
const PLANS: [[&str; 2]; 4] = [["nvidia", "f32"], ["nvidia", "f16"], ["apple", "f32"], ["webgpu", "f32"]];

static SHADERS: LazyLock<Vec<Shader>> = LazyLock::new(|| match env::var_os("ELBO_SHADERS") {
    Some(folder) => read(Path::new(&folder)),
    None => PLANS.par_iter().flat_map(|&[profile, precision]| read(&dump(profile, precision))).collect(),
});

pub struct Shader {
    pub path: PathBuf,
    /// The end of its path, such as `apple-f32/wide.02`.
    pub label: String,
    pub source: String,
    /// The work of its largest product.
    pub mflop: f64,
    pub dispatch: String,
}

/// The shaders that use matrix units, or else those that do not.
pub fn select(matrix_units: bool) -> Vec<&'static Shader> {
    let wanted = |it: &&Shader| it.source.contains("wgpu_cooperative_matrix") == matrix_units;
    let shaders: Vec<_> = SHADERS.iter().filter(wanted).collect();
    assert!(!shaders.is_empty(), "no shader {} matrix units", if matrix_units { "uses" } else { "does without" });
    shaders
}

/// The folder outlives the tests, so that a shader that fails can be read.
fn dump(profile: &str, precision: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("shaders/{profile}-{precision}"));
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    // After the five workloads, a network so deep that one shader runs all its tasks.
    for workload in [&[][..], &["--shape", "30", "--hidden", &["24"; 12].join(",")]] {
        Command::new(env!("CARGO_BIN_EXE_elbo"))
            .args(["bench", "train", "--plan-for", profile, "--precision", precision, "--dump"])
            .arg(&folder)
            .args(workload)
            .assert()
            .success();
    }
    folder
}

fn read(folder: &Path) -> Vec<Shader> {
    let paths = WalkDir::new(folder).sort_by_file_name().into_iter().map(|it| it.unwrap().into_path());
    let shaders: Vec<_> = paths.filter(|it| it.extension() == Some("wgsl".as_ref())).map(Shader::read).collect();
    assert!(!shaders.is_empty(), "{} holds no shader", folder.display());
    shaders
}

impl Shader {
    fn read(path: PathBuf) -> Self {
        let [plan, stem] = [path.parent().and_then(Path::file_name), path.file_stem()].map(Option::unwrap_or_default);
        let label = format!("{}/{}", plan.display(), stem.display());
        let source = fs::read_to_string(&path).expect(&label);
        let mut lines = source.lines();
        let mut after = |prefix| {
            let value = lines.next().and_then(|it| it.strip_prefix(prefix));
            value.unwrap_or_else(|| panic!("{label} lacks the header of a dump"))
        };
        let mflop = after("// MFLOP of the largest product: ").parse().expect(&label);
        let dispatch = after("// ").into();
        Self { path, label, source, mflop, dispatch }
    }
}
