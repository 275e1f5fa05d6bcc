//! Where a dataset's values lie: in memory, or for a large array in a mapped file, which the system pages in and out.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;

use super::{DataError, Result, limits};

/// Arrays whose values take more than this are mapped.
const MAX_MEMORY_BYTES: usize = 256 << 20;

/// Values that read as a slice, wherever they lie.
#[derive(Clone)]
pub struct Storage<T>(Backing<T>);

#[derive(Clone)]
enum Backing<T> {
    Memory(Vec<T>),
    Mapped(Arc<Mmap>, Range<usize>),
}

impl<T: Pod> Storage<T> {
    /// Whether the values lie in a file, and so take no memory of the process's own.
    pub fn is_mapped(&self) -> bool {
        matches!(self.0, Backing::Mapped(..))
    }
}

impl<T: Pod> Deref for Storage<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Backing::Memory(values) => values,
            Backing::Mapped(map, bytes) => bytemuck::cast_slice(&map[bytes.clone()]),
        }
    }
}

impl<T> From<Vec<T>> for Storage<T> {
    fn from(values: Vec<T>) -> Self {
        Self(Backing::Memory(values))
    }
}

impl<T> FromIterator<T> for Storage<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T: Pod + PartialEq> PartialEq for Storage<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Storage<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// What is known of values before they are read.
#[derive(Clone, Default)]
pub(super) struct SizeHint {
    /// How many there will be, if that is known.
    pub count: usize,
    /// A file that may hold them just as they are stored, and the byte at which they start.
    pub file: Option<(Arc<File>, usize)>,
}

/// A [`Storage`] that is being filled.
///
/// Large values are compared with their own file as they come. If all are the same, that file is the storage.
/// From the first that differs, they go to a scratch file instead.
pub(super) enum StorageBuilder<T> {
    Memory(Vec<T>),
    Same(Arc<Mmap>, Range<usize>),
    Scratch(File, usize),
}

impl<T: Pod> StorageBuilder<T> {
    pub fn new(size_hint: &SizeHint) -> Self {
        if size_hint.count * size_of::<T>() <= MAX_MEMORY_BYTES {
            return Self::Memory(Vec::new());
        }
        let aligned = size_hint.file.as_ref().filter(|(_, start)| start % align_of::<T>() == 0);
        let same = aligned.and_then(|&(ref file, start)| Some(Self::Same(map(file).ok()?, start..start)));
        same.unwrap_or_else(Self::scratch)
    }

    /// With no room on disk, memory may still do.
    fn scratch() -> Self {
        scratch_file().map_or(Self::Memory(Vec::new()), |file| Self::Scratch(file, 0))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Memory(values) => values.len(),
            Self::Same(_, bytes) => bytes.len() / size_of::<T>(),
            Self::Scratch(_, bytes) => bytes / size_of::<T>(),
        }
    }

    pub fn push(&mut self, more: &[T]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(more);
        let instead = match self {
            Self::Memory(values) => {
                return limits::reserve(values, more.len()).map(|()| values.extend_from_slice(more));
            }
            Self::Same(map, same) if map.get(same.end..).is_some_and(|rest| rest.starts_with(bytes)) => {
                same.end += bytes.len();
                return Ok(());
            }
            Self::Same(..) => Self::scratch(),
            Self::Scratch(file, length) => match file.write_all(bytes) {
                Ok(()) => {
                    *length += bytes.len();
                    return Ok(());
                }
                Err(_) => Self::Memory(Vec::new()),
            },
        };
        let so_far = std::mem::replace(self, instead).finish()?;
        self.push(&so_far)?;
        self.push(more)
    }

    pub fn finish(self) -> Result<Storage<T>> {
        Ok(Storage(match self {
            Self::Memory(mut values) => {
                values.shrink_to_fit();
                Backing::Memory(values)
            }
            Self::Scratch(_, 0) => Backing::Memory(Vec::new()),
            Self::Same(map, bytes) => Backing::Mapped(map, bytes),
            Self::Scratch(file, length) => Backing::Mapped(map(&file).map_err(DataError::Read)?, 0..length),
        }))
    }

    /// The same values after a change to each.
    pub fn convert<U: Pod>(self, size_hint: &SizeHint, change: impl Fn(T) -> U) -> Result<StorageBuilder<U>> {
        let mut changed = StorageBuilder::new(size_hint);
        for part in self.finish()?.chunks(1 << 18) {
            changed.push(&part.iter().map(|&value| change(value)).collect::<Vec<U>>())?;
        }
        Ok(changed)
    }
}

/// A file with no name, which is gone once it is closed. `/tmp` is often held in memory, and `/var/tmp` is not.
pub(super) fn scratch_file() -> io::Result<File> {
    let on_disk = cfg!(target_os = "linux") && std::env::var_os("TMPDIR").is_none();
    on_disk.then(|| tempfile::tempfile_in("/var/tmp").ok()).flatten().map_or_else(tempfile::tempfile, Ok)
}

fn map(file: &File) -> io::Result<Arc<Mmap>> {
    // SAFETY: every bit pattern is a value, so a change to the file can only change values. As with any mapped file,
    // cutting it short ends the process; docs/data.md says so.
    unsafe { Mmap::map(file) }.map(Arc::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_values_stay_in_their_file_until_one_differs() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytemuck::cast_slice(&[9f32, 1.0, 2.0, 3.0])).unwrap();
        let size_hint = SizeHint { count: MAX_MEMORY_BYTES, file: Some((Arc::new(file), 4)) };
        for last in [3f32, 7.0] {
            let mut values = StorageBuilder::new(&size_hint);
            values.push(&[1.0, 2.0]).unwrap();
            values.push(&[last]).unwrap();
            assert_eq!(matches!(values, StorageBuilder::Same(..)), last == 3.0);
            let values = values.finish().unwrap();
            assert!(values.is_mapped());
            assert_eq!(*values, [1.0, 2.0, last]);
        }
    }
}
