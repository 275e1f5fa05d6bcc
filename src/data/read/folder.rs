//! A folder of picture files, decoded in parallel into one shape.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::picture::{self, Header};
use crate::data::error::list;
use crate::data::write::to_byte;
use crate::data::{Axes, DataError, Dataset, Form, ImageShape, Labels, Result, TextColumn, Values, limits};

/// With no shape given, pictures with a longer side than this are shrunk to `SHRUNK_SIDE`.
const LONGEST_SIDE: usize = 128;
const SHRUNK_SIDE: usize = 64;

pub fn read(root: &Path, shape: Option<ImageShape>) -> Result<Dataset> {
    let (mut paths, mut names, mut strays) = (Vec::new(), TextColumn::empty("file"), Vec::new());
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        let entry = entry.map_err(|cause| {
            let path = cause.path().unwrap_or(root).to_owned();
            DataError::Read(cause.into()).in_file(&path)
        })?;
        let parts = entry.path().strip_prefix(root).unwrap_or(entry.path()).iter();
        let name = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        if entry.file_type().is_file() && picture::has_picture_name(entry.path()) {
            names.push(&name);
            paths.push(entry.into_path());
        } else if !entry.file_type().is_dir() {
            strays.push(name);
        }
    }
    if paths.is_empty() {
        return Err(DataError::NoPictures);
    }

    let mut dataset = decode_all(&paths, shape)?;
    if !strays.is_empty() {
        dataset.notices.push(format!("skipped, as they are no pictures that elbo reads: {}", list(&strays)));
    }
    let classes = || names.cells().filter_map(|name| Some(name.split_once('/')?.0));
    match paths.len() - classes().count() {
        0 => dataset.labels = Some(Labels::from_names(classes())?),
        loose if loose == paths.len() => {}
        loose => dataset
            .notices
            .push(format!("sub-folders are not read as classes: {loose} of the pictures lie outside them")),
    }
    Ok(Dataset { carried: vec![names], ..dataset })
}

pub fn read_one(path: &Path, shape: Option<ImageShape>) -> Result<Dataset> {
    let name = TextColumn::new("file", path.file_name().map(|name| name.to_string_lossy()));
    Ok(Dataset { carried: vec![name], ..decode_all(&[path.to_owned()], shape)? })
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "__MACOSX"
}

fn decode_all(paths: &[PathBuf], shape: Option<ImageShape>) -> Result<Dataset> {
    let headers: Vec<_> = paths.par_iter().map(|path| picture::header(path).map_err(|e| e.in_file(path))).collect();
    let headers = headers.into_iter().collect::<Result<Vec<Header>>>()?;
    let ImageShape { height, width, channels: given } = shape.unwrap_or_else(|| usual_shape(&headers));
    let mut channels = given.unwrap_or(if headers.iter().any(|header| header.colour) { 3 } else { 1 });

    let values = if headers.iter().any(|header| header.deep) {
        Values::Floats(decode_as(paths, &mut channels, given.is_none(), (height, width), |value| value)?)
    } else {
        Values::Bytes(decode_as(paths, &mut channels, given.is_none(), (height, width), to_byte)?)
    };
    let mut dataset = Dataset::new(Form::pictures(channels, height, width, Axes::ChannelsLast), values);
    let resized = headers.iter().filter(|header| (header.height, header.width) != (height, width)).count();
    if resized > 0 {
        let advice = if shape.is_none() { "; --image-shape picks another size" } else { "" };
        dataset.notices.push(format!("resized {resized} of {} pictures to {height}x{width}{advice}", paths.len()));
    }
    Ok(dataset)
}

/// The size of the median picture, shrunk if it is a photograph's.
fn usual_shape(headers: &[Header]) -> ImageShape {
    let mut sizes: Vec<(usize, usize)> = headers.iter().map(|header| (header.height, header.width)).collect();
    sizes.sort_by_key(|&(height, width)| (height * width, height));
    let (height, width) = sizes[sizes.len() / 2];
    let longest = height.max(width);
    let fit =
        |side: usize| if longest > LONGEST_SIDE { ((side * SHRUNK_SIDE + longest / 2) / longest).max(1) } else { side };
    ImageShape { height: fit(height), width: fit(width), channels: None }
}

/// If `may_be_grey` and no pixel has any colour, as in many a GIF or scan, `channels` becomes 1.
fn decode_as<T: bytemuck::Pod + PartialEq + Send>(
    paths: &[PathBuf],
    channels: &mut usize,
    may_be_grey: bool,
    (height, width): (usize, usize),
    convert: impl Fn(f32) -> T + Sync,
) -> Result<Vec<T>> {
    let (plane, features) = (height * width, limits::features(&[*channels, height, width])?);
    let mut values: Vec<T> = limits::zeros(limits::values(paths.len(), features)?)?;
    let failure = values.par_chunks_mut(features).zip(paths).find_map_first(|(example, path)| {
        let decoded = picture::decode(path, *channels, height, width);
        let fill = |decoded: Vec<f32>| example.iter_mut().zip(decoded).for_each(|(to, value)| *to = convert(value));
        decoded.map(fill).err().map(|error| error.in_file(path))
    });
    failure.map_or(Ok(()), Err)?;

    let grey = |example: &[T]| example[plane..] == example[..features - plane];
    if may_be_grey && *channels > 1 && values.chunks(features).all(grey) {
        (0..paths.len())
            .for_each(|index| values.copy_within(index * features..index * features + plane, index * plane));
        values.truncate(paths.len() * plane);
        values.shrink_to_fit();
        *channels = 1;
    }
    Ok(values)
}
