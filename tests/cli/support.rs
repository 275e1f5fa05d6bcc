//! A scratch folder to run `elbo` in, and checks that the tests share.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use elbo::data::{Form, Writer};
use elbo::{Dataset, Gpu, Model, TrainOptions};
use serde_json::Value;
use tempfile::TempDir;

use crate::data;

/// Most tests train this network, so that the driver compiles its shaders once.
pub const SMALL: &str = "--hidden 16 --latent 2 --batch-size 32";

/// [`SMALL`], for the library.
pub fn small(epochs: Option<usize>) -> TrainOptions {
    TrainOptions { hidden: Some(vec![16]), latent: Some(2), batch_size: Some(32), epochs, ..Default::default() }
}

pub fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::best().unwrap());
    &GPU
}

pub struct Scratch(TempDir);

/// What a finished command printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the table of [`data::table`] as `t.csv`.
    pub fn with_table() -> Self {
        let scratch = Self::new();
        scratch.write("t.csv", data::table(data::ROWS, 0));
        scratch
    }

    /// Also with a VAE of that table as `m`.
    pub fn with_model() -> Self {
        static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
            let scratch = Scratch::with_table();
            scratch.ok(&format!("train t.csv -o m {SMALL} --epochs 60 --lr 0.01"));
            scratch.bytes("m")
        });
        let scratch = Self::with_table();
        scratch.write("m", &*MODEL);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn write_examples(&self, name: &str, form: &Form, values: &[f64]) {
        let mut writer = Writer::create(&self.path(name), form, values.len() / form.features()).unwrap();
        writer.push(values).unwrap();
        writer.finish().unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn model(&self, name: &str) -> Model {
        Model::load(self.path(name)).unwrap()
    }

    pub fn dataset(&self, name: &str) -> Dataset {
        Dataset::read(self.path(name), &Default::default()).unwrap()
    }

    /// The numbers in a file of examples, a row each.
    pub fn rows(&self, name: &str) -> Vec<Vec<f64>> {
        let data = self.dataset(name);
        (0..data.len()).map(|example| data.example(example)).collect()
    }

    /// The cells under a name in a CSV file.
    pub fn cells(&self, name: &str, column: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        let column = reader.headers().unwrap().iter().position(|it| it == column).unwrap();
        reader.records().map(|record| record.unwrap()[column].to_owned()).collect()
    }

    pub fn numbers(&self, name: &str, column: &str) -> Vec<f64> {
        self.cells(name, column).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    /// The names in one of its folders, sorted.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_elbo"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        // The user's own tuning must neither change nor be changed.
        command.env("ELBO_TUNING_DIR", self.path("tuning"));
        command
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Printed {
        finish(&mut self.command(arguments), 0)
    }

    /// The JSON lines of a command.
    #[track_caller]
    pub fn lines(&self, arguments: &str) -> Vec<Value> {
        let printed = self.ok(&format!("{arguments} --json"));
        printed.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The last of them.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.lines(arguments).pop().unwrap()
    }

    /// Checks the status, and that there is one error, with these parts.
    #[track_caller]
    pub fn fails(&self, arguments: &str, status: i32, parts: &[&str]) -> Printed {
        let printed = finish(&mut self.command(arguments), status);
        assert_eq!(printed.stderr.matches("error: ").count(), 1, "{arguments}: {}", printed.stderr);
        assert_has(&printed.stderr[printed.stderr.find("error: ").unwrap()..], parts);
        printed
    }
}

#[track_caller]
pub fn finish(command: &mut Command, status: i32) -> Printed {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}: {stderr}");
    Printed { stdout, stderr }
}

#[track_caller]
pub fn figure(line: &Value, key: &str) -> f64 {
    line[key].as_f64().unwrap_or_else(|| panic!("no number `{key}` in {line}"))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in: {text}");
}

#[track_caller]
pub fn assert_near(found: f64, wanted: f64, tolerance: f64) {
    assert!((found - wanted).abs() <= tolerance, "{found} is not within {tolerance} of {wanted}");
}

#[track_caller]
pub fn assert_all_near(found: &[f64], wanted: &[f64], tolerance: f64) {
    assert_eq!(found.len(), wanted.len());
    for (&found, &wanted) in found.iter().zip(wanted) {
        assert_near(found, wanted, tolerance);
    }
}
