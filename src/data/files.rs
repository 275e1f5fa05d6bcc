//! Outputs that appear whole or not at all, and never in place of an input.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use same_file::is_same_file;

use super::locks::{DRAFT, LOCK, LockedFile, remove_leftovers};
use super::paths::{is_built_in, is_output_name, names_folder, nearest_existing, resolved};
use super::{DataError, Result};

/// The waits for another program to let go of a file that is to be replaced.
const BUSY_WAITS: [Duration; 20] = [Duration::from_millis(50); 20];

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
/// Also removes the unfinished outputs that killed processes left beside it.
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
        true => DraftFolder::create_in(&nearest).map(|draft| draft.path.clone()),
        false => Draft::create(output).map(|draft| draft.hidden.path.clone()),
    };
    probe.map_err(DataError::Write)?.parent().into_iter().for_each(remove_leftovers);
    Ok(())
}

/// A hidden folder that a folder's files are written to first. Dropping it leaves nothing behind.
pub(super) struct DraftFolder {
    path: PathBuf,
    _lock: LockedFile,
}

impl DraftFolder {
    pub fn create_in(parent: &Path) -> io::Result<Self> {
        let lock = LockedFile::create_in(parent, LOCK)?;
        let path = lock.path.with_extension(DRAFT);
        fs::create_dir(&path)?;
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// A hidden file beside its target, which it replaces when published. Dropping it leaves nothing behind.
pub(super) struct Draft {
    hidden: LockedFile,
    target: PathBuf,
}

impl Draft {
    pub fn create(path: &Path) -> io::Result<Self> {
        let target = resolved(path)?;
        let existing = fs::metadata(&target).ok();
        if names_folder(path) || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it is a folder or a device; name an ordinary file"));
        }
        if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        let hidden =
            LockedFile::create_in(target.parent().unwrap_or(&target), DRAFT).map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => io::Error::new(cause.kind(), "its folder does not exist; create that first"),
                _ => cause,
            })?;
        if let Some(existing) = existing {
            // Some file systems have no permissions to keep.
            hidden.file.set_permissions(existing.permissions()).ok();
        }
        Ok(Self { hidden, target })
    }

    pub fn publish(self) -> io::Result<()> {
        self.hidden.file.sync_all()?;
        replace(&self.hidden.path, &self.target)?;
        // On Windows the lock keeps readers out.
        drop(self.hidden);
        // This makes the rename outlast a power cut, where the system can open a folder.
        if let Some(Ok(folder)) = self.target.parent().map(File::open) {
            folder.sync_all().ok();
        }
        Ok(())
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hidden.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.hidden.file.flush()
    }
}

/// Renames a file over another, or fails with [`io::ErrorKind::ResourceBusy`] if that stays in use.
///
/// On Windows, std's rename passes readers that allow deletion, as elbo's do; tempfile's `persist` passes none.
/// Other readers, such as virus scanners, are waited for.
fn replace(new: &Path, old: &Path) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let is_busy = |error: &io::Error| {
        error.kind() == io::ErrorKind::ResourceBusy
            || (cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)))
    };
    for wait in BUSY_WAITS {
        match fs::rename(new, old) {
            Err(error) if is_busy(&error) => thread::sleep(wait),
            renamed => return renamed,
        }
    }
    Err(io::Error::new(io::ErrorKind::ResourceBusy, "another program is using it"))
}
