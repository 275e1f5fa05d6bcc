//! The `elbo` program. Each command turns its arguments into a config, calls the library, and prints.

mod arguments;
mod bench_kernels;
mod bench_tiles;
mod bench_train;
mod console;
mod devices;
mod eval;
mod failure;
mod fill;
mod flags;
mod info;
mod interrupt;
mod output;
mod plot;
mod report;
mod sample;
mod score;
mod stderr;
mod train;
mod transform;
mod tune;
mod views;
mod workloads;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use arguments::Global;
use failure::{Failure, Result};

/// Train variational autoencoders fast, on any GPU.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  elbo train shapes -o shapes.safetensors
  elbo sample shapes.safetensors -o samples.png
  elbo report shapes.safetensors shapes -o report.html

DATA is a table (CSV, Parquet, Arrow, a workbook, JSON lines), an array (.npy, .npz, IDX), a folder of pictures,
`-` for standard input, or the built-in `shapes`.
Exit status: 0 done, 1 failed, 2 wrong usage, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Train a model, and save it as training goes
    Train(Box<train::Arguments>),
    /// Make new examples
    Sample(sample::Arguments),
    /// Write each example's latent mean
    #[command(after_help = "Example:\n  elbo encode model.safetensors table.csv -o codes.csv")]
    Encode(transform::Arguments),
    /// Write the decoder's mean for each code
    Decode(transform::DecodeArguments),
    /// Encode and decode each example
    #[command(after_help = "Example:\n  elbo reconstruct model.safetensors noisy.csv -o smoothed.csv")]
    Reconstruct(transform::Arguments),
    /// Fill a table's gaps, and keep every other cell as it is
    Fill(fill::Arguments),
    /// Print a model's figures on some data
    Eval(eval::Arguments),
    /// Write an anomaly score for each example
    Score(score::Arguments),
    /// Draw a chart of a model's training or of its latent space
    Plot(plot::Arguments),
    /// Put a model's figures, samples and charts on one HTML page
    Report(report::Arguments),
    /// Show what a model file holds; needs no device
    Info(info::Arguments),
    /// List the adapters, best first
    Devices,
    /// Measure the device for about a minute, so that later runs on it are faster
    Tune(tune::Arguments),
    /// Time the shaders or a training step
    #[command(subcommand)]
    Bench(Bench),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  elbo completions bash > ~/.local/share/bash-completion/completions/elbo")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
enum Bench {
    /// Check each kernel, and time it against the device's ceilings
    Kernels(bench_kernels::Arguments),
    /// Time a training step, on the code path of `train`
    Train(Box<bench_train::Arguments>),
    /// Time every tile of a network's products, to see how near the planner comes to the best
    Tiles(Box<bench_tiles::Arguments>),
}

fn main() -> ExitCode {
    // SAFETY: no thread has been started.
    unsafe { console::silence_device_selection() };
    let Cli { command, global } = console::parse_arguments();
    failure::exit_code(|| run(command, &global))
}

fn run(command: Command, global: &Global) -> Result {
    interrupt::install().map_err(Failure::Signals)?;
    match command {
        Command::Train(arguments) => train::run(&arguments, global),
        Command::Sample(arguments) => sample::run(&arguments, global),
        Command::Encode(arguments) => transform::encode(&arguments, global),
        Command::Decode(arguments) => transform::decode(&arguments, global),
        Command::Reconstruct(arguments) => transform::reconstruct(&arguments, global),
        Command::Fill(arguments) => fill::run(&arguments, global),
        Command::Eval(arguments) => eval::run(&arguments, global),
        Command::Score(arguments) => score::run(&arguments, global),
        Command::Plot(arguments) => plot::run(&arguments, global),
        Command::Report(arguments) => report::run(&arguments, global),
        Command::Info(arguments) => info::run(&arguments, global),
        Command::Devices => devices::run(global),
        Command::Tune(arguments) => tune::run(&arguments, global),
        Command::Bench(Bench::Tiles(arguments)) => bench_tiles::run(&arguments, global),
        Command::Bench(Bench::Kernels(arguments)) => bench_kernels::run(&arguments, global),
        Command::Bench(Bench::Train(arguments)) => bench_train::run(&arguments, global),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "elbo", &mut script);
            console::print(String::from_utf8_lossy(&script).trim_end())
        }
    }
}
