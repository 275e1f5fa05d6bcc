//! Why a command did not finish, as one message and an exit status.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::Mutex;

use elbo::bench::KernelError;
use elbo::data::DataError;
use elbo::gpu::GpuError;
use elbo::plot::PlotError;

use crate::{interrupt, stderr};

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// Rust's own status for a panic.
const BUG: u8 = 101;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] elbo::Error),
    #[error(transparent)]
    Plot(#[from] PlotError),
    #[error(transparent)]
    Kernel(#[from] KernelError),
    #[error("{} exists already; go on training it with --resume, or replace it with --force", .0.display())]
    ModelExists(std::path::PathBuf),
    #[error("cannot write {}: {}", .0.display(), .1)]
    File(std::path::PathBuf, io::Error),
    #[error("cannot change the stored tuning: {0}")]
    Tuning(io::Error),
    #[error("cannot write to standard output: {0}")]
    Stdout(io::Error),
    #[error("cannot listen for Ctrl-C: {0}")]
    Signals(io::Error),
}

impl Failure {
    /// Whether the reader of the results has left, as `head` does.
    pub fn is_closed_stdout(&self) -> bool {
        matches!(self, Self::Stdout(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }

    /// What to do on the command line, which the library cannot know.
    fn advice(&self) -> &'static str {
        match self {
            Self::Library(elbo::Error::CannotResume(_)) => {
                "; repeat the first command with --resume, or start again with --force"
            }
            Self::Library(elbo::Error::Gpu(GpuError::Lost { .. } | GpuError::DroppedWork { .. })) => {
                "; run the command again, with --resume if it was training, or choose another --device"
            }
            _ => "",
        }
    }
}

impl From<DataError> for Failure {
    fn from(error: DataError) -> Self {
        Self::Library(error.into())
    }
}

impl From<GpuError> for Failure {
    fn from(error: GpuError) -> Self {
        Self::Library(error.into())
    }
}

/// Runs a command, and reports how it ended.
pub fn exit_code(command: impl FnOnce() -> Result) -> ExitCode {
    // The library turns a driver's panics into errors, so a panic is only told if it gets this far.
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|panic| LAST_PANIC.lock().into_iter().for_each(|mut last| *last = panic.to_string())));
    let Ok(result) = panic::catch_unwind(AssertUnwindSafe(command)) else {
        let panic = LAST_PANIC.lock().map(|last| last.clone()).unwrap_or_default();
        stderr::tell(format!("error: elbo has a bug, which we would like to hear of. It {panic}"));
        return BUG.into();
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) if failure.is_closed_stdout() => ExitCode::SUCCESS,
        Err(Failure::Library(elbo::Error::Cancelled)) => interrupt::STATUS.into(),
        Err(failure) => {
            stderr::tell(format!("error: {failure}{}", failure.advice()));
            match failure {
                Failure::Library(elbo::Error::Option { .. })
                | Failure::Kernel(KernelError::Engine(elbo::Error::Option { .. }) | KernelError::NoMatch { .. }) => 2,
                _ => 1,
            }
            .into()
        }
    }
}
