//! Outputs that appear whole or not at all, and never in place of an input.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use same_file::is_same_file;
use tempfile::{Builder, NamedTempFile};

use super::write::folder::is_output_name;
use super::{DataError, Result};

/// Replaces the file at `path`. After a crash or a full disk it holds either its old bytes or the new ones.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut draft = Draft::create(path)?;
        draft.write_all(bytes)?;
        draft.publish()
    };
    write().map_err(|cause| DataError::Write(cause).in_file(path))
}

/// Fails if `output` cannot be written, is one of the `inputs` under any name, or lies in an input folder.
pub fn check_output(output: &Path, inputs: &[&Path]) -> Result<()> {
    check(output, inputs).map_err(|error| error.in_file(output))
}

fn check(output: &Path, inputs: &[&Path]) -> Result<()> {
    let nearest = nearest_existing(output).map_err(DataError::Write)?;
    // Comparing opens the files, which would block on a pipe.
    let comparable = |path: &Path| path.is_file() || path.is_dir();
    let same = |a: &Path, b: &Path| comparable(a) && comparable(b) && is_same_file(a, b).unwrap_or(false);
    for input in inputs.iter().filter(|input| !is_built_in(input)) {
        let replaced = |input: PathBuf| {
            input.file_name().is_some_and(is_output_name) && input.parent().is_some_and(|folder| same(folder, output))
        };
        if nearest.ancestors().any(|place| same(place, input)) || input.canonicalize().is_ok_and(replaced) {
            return Err(DataError::OverwritesInput(input.to_path_buf()));
        }
    }
    let probe = match names_folder(output) {
        true => drafts().tempdir_in(&nearest).map(drop),
        false => Draft::create(output).map(drop),
    };
    probe.map_err(DataError::Write)
}

/// The path itself, or the last folder on the way to it that exists, with links resolved.
pub(super) fn nearest_existing(path: &Path) -> io::Result<PathBuf> {
    // With its final separator, `name/` would miss an ordinary file called `name`.
    let absolute: PathBuf = path::absolute(path)?.components().collect();
    Ok(absolute.ancestors().find_map(|place| place.canonicalize().ok()).unwrap_or(absolute))
}

/// Whether the path names the built-in data, and so no file.
pub(super) fn is_built_in(path: &Path) -> bool {
    path.as_os_str() == "shapes"
}

/// Whether the path ends in a separator, as `DIR/` does.
pub(super) fn names_folder(path: &Path) -> bool {
    path.to_string_lossy().ends_with(path::is_separator)
}

/// The extension in lower case, or nothing.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Names the hidden files and folders that outputs are written to first.
pub(super) fn drafts() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".elbo-").suffix(".part");
    builder
}

/// A hidden file beside its target, which it replaces when published. Dropping it leaves nothing behind.
pub(super) struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    pub fn create(path: &Path) -> io::Result<Self> {
        // A link is written through, not replaced.
        let target = path.canonicalize().or_else(|_| path::absolute(path))?;
        let existing = fs::metadata(&target).ok();
        if names_folder(path) || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it is a folder or a device; name an ordinary file"));
        }
        if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        // A temporary file is private by default; this one gets the permissions of any new file.
        let file = drafts().make_in(target.parent().unwrap_or(&target), |path| File::create_new(path));
        let file = file.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => io::Error::new(cause.kind(), "its folder does not exist; create that first"),
            _ => cause,
        })?;
        if let Some(existing) = existing {
            // Some file systems have no permissions to keep.
            file.as_file().set_permissions(existing.permissions()).ok();
        }
        Ok(Self { file, target })
    }

    pub fn publish(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist(&self.target)?;
        // This makes the rename outlast a power cut, where the system can open a folder.
        if let Some(Ok(folder)) = self.target.parent().map(File::open) {
            folder.sync_all().ok();
        }
        Ok(())
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.as_file_mut().flush()
    }
}
