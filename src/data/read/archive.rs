//! Zip files: a workbook, NumPy's `.npz`, or a packed table.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use zip::ZipArchive;

use super::input::{Format, Input, damaged, spool};
use super::notice::Notice;
use super::{npy, picture};
use crate::data::error::list;
use crate::data::paths::{extension, is_hidden};
use crate::data::{DataError, Result};

pub struct Archive {
    zip: ZipArchive<File>,
    /// Its files, less the hidden ones.
    names: Vec<String>,
}

impl Archive {
    pub fn open(input: Input) -> Result<Self> {
        let zip = ZipArchive::new(input.into_file()?).map_err(damaged("zip"))?;
        let is_file = |name: &String| !name.ends_with('/') && !name.split('/').any(|it| is_hidden(it.as_ref()));
        let names = zip.file_names().filter_map(|name| Some(name.ok()?.into_owned())).filter(is_file).collect();
        Ok(Self { zip, names })
    }

    pub fn is_workbook(&self) -> bool {
        self.names.iter().any(|name| name.starts_with("xl/workbook.") || name == "content.xml")
    }

    pub fn into_workbook(self) -> Result<Input> {
        let mut file = self.zip.into_inner();
        file.rewind().map_err(DataError::Read)?;
        Ok(Input { format: Format::Workbook, stream: Box::new(file), file: None, most_bytes: u64::MAX })
    }

    /// The file of this name, with or without its folder and its extension.
    pub fn member(&mut self, key: &str) -> Result<Option<Input>> {
        let stem_is_key =
            |name: &&String| [Path::new(name).file_name(), Path::new(name).file_stem()].contains(&Some(key.as_ref()));
        let name = self.names.iter().find(|name| *name == key).or_else(|| self.names.iter().find(stem_is_key));
        let Some(name) = name else { return Ok(None) };
        let file = spool(&mut self.zip.by_name(name).map_err(damaged("zip"))?)?;
        Input::of_file(file, name.as_ref()).map(Some)
    }

    /// The file that `key` names, or else the only one that could hold examples.
    pub fn data(&mut self, key: Option<&str>) -> Result<(Input, Option<Notice>)> {
        let keys: Vec<&str> = self.names.iter().map(|name| name.strip_suffix(".npy").unwrap_or(name)).collect();
        let (option, parts) = ("key", list(&keys));
        let name = match key {
            Some(key) => key.to_owned(),
            None => self.only_data(&parts)?,
        };
        let told = key.is_none() && self.names.len() > 1;
        let shown = name.strip_suffix(".npy").unwrap_or(&name).to_owned();
        match self.member(&name)? {
            Some(input) => Ok((input, told.then_some(Notice::Part { option, name: shown, parts }))),
            None => Err(DataError::UnknownPart { option, name, parts }),
        }
    }

    fn only_data(&mut self, parts: &str) -> Result<String> {
        if 2 * self.names.iter().filter(|name| picture::has_picture_name(name.as_ref())).count() > self.names.len() {
            return Err(DataError::ZippedPictures);
        }
        let mut names = self.names.clone();
        if names.len() > 1 {
            // Beside a table or pictures, an array of one axis is their labels, and a text is a note.
            names.retain(|name| match extension(name.as_ref()).as_str() {
                "npy" => self.zip.by_name(name).is_ok_and(npy::has_several_axes),
                "md" | "pdf" | "html" | "names" => false,
                _ => !["readme", "license"].iter().any(|note| name.to_lowercase().contains(note)),
            });
        }
        match names.as_slice() {
            [name] => Ok(name.clone()),
            _ if self.names.is_empty() => Err(DataError::Empty),
            _ => Err(DataError::SeveralParts(parts.to_owned())),
        }
    }
}
