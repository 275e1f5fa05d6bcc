//! A folder with a PNG file for each picture. Only files that are named as elbo names them are ever replaced.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use rayon::prelude::*;

use super::grid::{grid, write_png};
use crate::data::files::{DraftFolder, nearest_existing};

const PREFIX: &str = "elbo-";
const SUFFIX: &str = ".png";
const DIGITS: usize = 6;

/// Whether this is a name such as `elbo-000042.png`.
pub fn is_output_name(name: &OsStr) -> bool {
    let number = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
    number.is_some_and(|number| number.len() >= DIGITS && number.bytes().all(|byte| byte.is_ascii_digit()))
}

pub struct Folder {
    draft: DraftFolder,
    target: PathBuf,
    picture: [usize; 3],
    /// All numbers are as long as the last, so that name order is the examples' order.
    digits: usize,
    written: usize,
}

impl Folder {
    pub fn create(path: &Path, picture: [usize; 3], examples: usize) -> io::Result<Self> {
        let draft = DraftFolder::create_in(&nearest_existing(path)?)?;
        let digits = (examples - 1).to_string().len().max(DIGITS);
        Ok(Self { draft, target: path::absolute(path)?, picture, digits, written: 0 })
    }

    pub fn write(&mut self, pictures: &[f32]) -> io::Result<()> {
        let [channels, height, width] = self.picture;
        let pictures = pictures.par_chunks(channels * height * width);
        let first = self.written;
        self.written += pictures.len();
        pictures.enumerate().try_for_each(|(index, picture)| {
            let file = File::create_new(self.draft.path().join(self.name(first + index)))?;
            write_png(&grid(picture, channels, height, width, 1), file)
        })
    }

    pub fn finish(self) -> io::Result<()> {
        fs::create_dir_all(&self.target)?;
        // What is left of an earlier, longer output would pass for a part of this one.
        for entry in fs::read_dir(&self.target)? {
            let entry = entry?;
            if is_output_name(&entry.file_name()) {
                fs::remove_file(entry.path())?;
            }
        }
        let mut names = (0..self.written).map(|index| self.name(index));
        names.try_for_each(|name| fs::rename(self.draft.path().join(&name), self.target.join(&name)))
    }

    fn name(&self, index: usize) -> String {
        format!("{PREFIX}{index:0digits$}{SUFFIX}", digits = self.digits)
    }
}
