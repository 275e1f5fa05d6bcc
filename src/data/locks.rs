//! The hidden files that stand beside an output while it is made. Their process holds a lock on each, which the
//! system lifts however the process ends. So one that can be locked was left by a kill, and may go.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use same_file::Handle;
use xxhash_rust::xxh3::xxh3_64;

use super::paths::resolved;
use super::{DataError, Result};

const PREFIX: &str = ".elbo-";
pub(super) const DRAFT: &str = "part";
/// A folder cannot be locked on every system, so a file with this extension stands for it.
pub(super) const LOCK: &str = "lock";
/// With the prefix and the extension, a name of this many bytes still fits every file system.
const LONGEST_NAME: usize = 128;
/// Looking for leftovers locks a file for a moment, so a lock counts as taken only after these waits.
const WAITS: [Duration; 10] = [Duration::from_millis(20); 10];

static HELD: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The sole right to write a file, among all processes that ask for it, until this is dropped.
#[derive(Debug)]
pub struct OutputLock {
    path: PathBuf,
    _held: LockedFile,
}

impl OutputLock {
    /// Fails if another has the right, under any name of the file.
    pub fn acquire(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let held = Self::hold(&path).map_err(|cause| DataError::Write(cause).in_file(&path))?;
        Ok(Self { path, _held: held })
    }

    /// The file that may be written.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn hold(path: &Path) -> io::Result<LockedFile> {
        let target = resolved(path)?;
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let name = if name.len() <= LONGEST_NAME { name } else { xxh3_64(name.as_bytes()).to_string().into() };
        let lock = target.with_file_name(format!("{PREFIX}{name}.{LOCK}"));
        for wait in WAITS {
            let file = File::options().write(true).create(true).truncate(false).open(&lock)?;
            match LockedFile::lock(file, &lock)? {
                Some(held) => return Ok(held),
                None => thread::sleep(wait),
            }
        }
        Err(io::Error::new(io::ErrorKind::WouldBlock, "another run is writing it; wait for that, or name another file"))
    }
}

/// Removes this process's unfinished outputs and its locks, and then calls `exit`, before any more can be made.
pub fn discard_drafts_and(exit: fn() -> !) -> ! {
    let held = held();
    held.iter().for_each(|path| remove(path));
    exit()
}

/// A hidden file, which is removed when this is dropped.
#[derive(Debug)]
pub(super) struct LockedFile {
    pub file: File,
    pub path: PathBuf,
}

impl LockedFile {
    /// One with a new name.
    pub fn create_in(folder: &Path, extension: &str) -> io::Result<Self> {
        // Unlike a temporary file, this gets the permissions of any new file. `AlreadyExists` asks for another name.
        let create =
            |path: &Path| Self::lock(File::create_new(path)?, path)?.ok_or(io::ErrorKind::AlreadyExists.into());
        let suffix = format!(".{extension}");
        let made =
            tempfile::Builder::new().prefix(PREFIX).suffix(&suffix).disable_cleanup(true).make_in(folder, create);
        Ok(made?.into_file())
    }

    /// None if another holds the file, or has removed it since it was opened.
    fn lock(file: File, path: &Path) -> io::Result<Option<Self>> {
        let mut held = held();
        // A file system without locks gives another error. It is still written to.
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !is_at(&file, path)? {
            return Ok(None);
        }
        held.push(path.into());
        Ok(Some(Self { file, path: path.into() }))
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        remove(&self.path);
        held().retain(|path| *path != self.path);
    }
}

/// Removes the hidden files of processes that are no more.
pub(super) fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let hidden = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && path.extension().is_some_and(|it| it == DRAFT || it == LOCK);
        match entry.file_type() {
            Ok(kind) if hidden && kind.is_dir() && !path.with_extension(LOCK).exists() => _ = fs::remove_dir_all(path),
            Ok(kind) if hidden && kind.is_file() => {
                let Ok(file) = File::options().write(true).open(&path) else { continue };
                if file.try_lock().is_ok() && is_at(&file, &path).unwrap_or(false) {
                    remove(&path);
                }
            }
            _ => {}
        }
    }
}

/// Removes a hidden file, and any folder that it stands for.
fn remove(path: &Path) {
    _ = fs::remove_dir_all(path.with_extension(DRAFT));
    _ = fs::remove_file(path);
}

fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    let opened = Handle::from_file(file.try_clone()?)?;
    Ok(Handle::from_path(path).is_ok_and(|named| named == opened))
}

fn held() -> MutexGuard<'static, Vec<PathBuf>> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}
