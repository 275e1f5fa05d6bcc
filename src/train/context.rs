//! What the parts of a run share: its device, its file, its clock and its reason to stop.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::data::DataError;
use crate::gpu::Gpu;
use crate::infer::Stop;
use crate::model::{Error, Model, Result};

pub(super) struct Context<'a> {
    pub gpu: &'a Gpu,
    pub path: Option<&'a Path>,
    pub start: Instant,
    pub stop: Stop<'a>,
}

impl Context<'_> {
    /// The last save. If another program keeps the file from being replaced, the work goes to a file beside it.
    pub fn save(&self, model: &Model) -> Result<()> {
        let Some(path) = self.path else { return Ok(()) };
        match model.save(path) {
            Err(error) if is_in_use(&error) => {
                let beside = free_name_beside(path);
                model.save(&beside)?;
                let problem = format!("another program is using it, so the model was saved as {}", beside.display());
                Err(Error::ModelFile { path: path.into(), problem })
            }
            saved => saved,
        }
    }
}

pub(super) fn is_in_use(error: &Error) -> bool {
    let Error::Data(error) = error else { return false };
    matches!(error.kind(), DataError::Write(cause) if cause.kind() == io::ErrorKind::ResourceBusy)
}

/// The path, with the first number after it that no file has.
fn free_name_beside(path: &Path) -> PathBuf {
    let mut numbered = (1_u64..).map(|number| PathBuf::from(format!("{}.{number}", path.display())));
    numbered.find(|path| !path.exists()).expect("no folder holds that many files")
}
