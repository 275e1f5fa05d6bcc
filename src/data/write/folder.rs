//! A folder with a PNG file for each picture. Only files that elbo wrote are ever replaced.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{self, Path, PathBuf};

use rayon::prelude::*;

use super::grid::{grid, write_png};
use super::picture_names;
use crate::data::TextColumn;
use crate::data::files::DraftFolder;
use crate::data::paths::{is_output_name, nearest_existing, output_name};

/// A PNG chunk that names the program, with its length and its checksum. It follows the header.
const SOFTWARE_CHUNK: &[u8] = b"\0\0\0\x0dtEXtSoftware\0elbo\xfd\x5c\xe7\x12";
const HEADER_BYTES: usize = 33;

pub struct Folder {
    draft: DraftFolder,
    target: PathBuf,
    picture: [usize; 3],
    /// All numbers are as long as the last, so that name order is the examples' order.
    digits: usize,
    /// Each picture's own name, if they have any.
    names: Vec<PathBuf>,
    written: usize,
}

impl Folder {
    pub fn create(path: &Path, picture: [usize; 3], examples: usize) -> io::Result<Self> {
        let draft = DraftFolder::create_in(&nearest_existing(path)?)?;
        let digits = (examples - 1).to_string().len();
        Ok(Self { draft, target: path::absolute(path)?, picture, digits, names: Vec::new(), written: 0 })
    }

    pub fn name_by(&mut self, names: &TextColumn) -> io::Result<()> {
        self.names = picture_names::of(names);
        self.check_names()
    }

    pub fn write(&mut self, pictures: &[f32]) -> io::Result<()> {
        let [channels, height, width] = self.picture;
        let pictures = pictures.par_chunks(channels * height * width);
        let first = self.written;
        self.written += pictures.len();
        pictures.enumerate().try_for_each(|(index, picture)| {
            let mut png = Vec::new();
            write_png(&grid(picture, channels, height, width, 1), &mut png)?;
            png.splice(HEADER_BYTES..HEADER_BYTES, SOFTWARE_CHUNK.iter().copied());
            // The draft has the names too, so that two that the file system takes for one fail here.
            let path = self.draft.path().join(self.name(first + index));
            path.parent().map(fs::create_dir_all).transpose()?;
            File::create_new(path)?.write_all(&png)
        })
    }

    pub fn finish(self) -> io::Result<()> {
        self.check_names()?;
        fs::create_dir_all(&self.target)?;
        if self.names.is_empty() {
            // What is left of an earlier, longer output would pass for a part of this one.
            for entry in fs::read_dir(&self.target)? {
                let entry = entry?;
                if is_output_name(&entry.file_name()) {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        (0..self.written).map(|index| self.name(index)).try_for_each(|name| {
            let path = self.target.join(&name);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::rename(self.draft.path().join(name), path)
        })
    }

    fn name(&self, index: usize) -> PathBuf {
        self.names.get(index).cloned().unwrap_or_else(|| output_name(index, self.digits))
    }

    /// Fails if a name belongs to a file of the user's, or leads through a link.
    fn check_names(&self) -> io::Result<()> {
        for name in &self.names {
            for part in name.ancestors().filter(|part| !part.as_os_str().is_empty()) {
                let path = self.target.join(part);
                let Ok(found) = path.symlink_metadata() else { continue };
                if if part == name { !found.is_file() || !is_written_by_elbo(&path) } else { !found.is_dir() } {
                    let problem =
                        format!("{} is there already, and elbo did not write it; name another folder", part.display());
                    return Err(io::Error::new(io::ErrorKind::AlreadyExists, problem));
                }
            }
        }
        Ok(())
    }
}

fn is_written_by_elbo(path: &Path) -> bool {
    let mut start = [0; HEADER_BYTES + SOFTWARE_CHUNK.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start.ends_with(SOFTWARE_CHUNK)
}
