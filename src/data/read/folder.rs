//! A folder of picture files, decoded in parallel into one shape.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::notice::Notice;
use super::picture;
use super::picture_header::{PictureHeader, Samples};
use super::scale;
use crate::data::conventions::White;
use crate::data::paths::is_hidden;
use crate::data::write::to_byte;
use crate::data::{
    Axes, Conventions, DataError, Dataset, Form, ImageShape, Labels, ReadOptions, Result, TextColumn, Values, limits,
};

/// With no shape given, pictures with a longer side than this are shrunk to `SHRUNK_SIDE`.
const LONGEST_SIDE: usize = 128;
const SHRUNK_SIDE: usize = 64;

/// A file, or a page of one.
struct Picture<'a> {
    path: &'a Path,
    header: PictureHeader,
    /// What its values on 0 to 1 are multiplied by, to give the stored ones.
    gain: Option<f32>,
}

pub fn read(root: &Path, options: &ReadOptions) -> Result<Dataset> {
    let (mut files, mut other_files) = (Vec::new(), Vec::new());
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
        let entry = entry.map_err(|cause| {
            let path = cause.path().unwrap_or(root).to_owned();
            DataError::Read(cause.into()).in_file(&path)
        })?;
        let parts = entry.path().strip_prefix(root).unwrap_or(entry.path()).iter();
        let name = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        if entry.file_type().is_file() && picture::has_picture_name(entry.path()) {
            files.push((entry.into_path(), name));
        } else if !entry.file_type().is_dir() {
            other_files.push(name);
        }
    }
    check_foreign(&files, &other_files)?;
    if files.is_empty() {
        return Err(DataError::NoPictures);
    }

    let mut dataset = decode_all(&files, options)?;
    let names = &dataset.carried[0];
    let classes = || names.cells().filter_map(|name| Some(name.split_once('/')?.0));
    match dataset.len() - classes().count() {
        0 => dataset.labels = Some(Labels::from_names(classes())?),
        loose => dataset.add_notices((loose < dataset.len()).then_some(Notice::LoosePictures(loose))),
    }
    dataset.add_notices((!other_files.is_empty()).then_some(Notice::NoPictures(other_files)));
    Ok(dataset)
}

pub fn read_one(path: &Path, options: &ReadOptions) -> Result<Dataset> {
    decode_all(&[(path.to_owned(), path.file_name().unwrap_or_default().to_string_lossy().into())], options)
}

/// Fails if most pictures are in formats that elbo cannot read. One with a readable twin, as RAW beside JPEG, is not lost.
fn check_foreign(files: &[(PathBuf, String)], other_files: &[String]) -> Result<()> {
    let readable: HashSet<_> = files.iter().map(|(path, _)| path.file_stem()).collect();
    let lost = other_files.iter().map(Path::new).filter(|path| !readable.contains(&path.file_stem()));
    let mut formats: Vec<String> = lost.filter_map(picture::foreign_format).collect();
    if formats.len() <= files.len() {
        return Ok(());
    }
    formats.sort();
    let commonest = formats.chunk_by(String::eq).max_by_key(|run| run.len()).map(|run| run[0].clone());
    let which = format!("{} of its {} pictures are in formats such as", formats.len(), formats.len() + files.len());
    Err(DataError::ForeignPictures { which, extension: commonest.unwrap_or_default() })
}

fn decode_all(files: &[(PathBuf, String)], options: &ReadOptions) -> Result<Dataset> {
    let shape = options.picture_shape()?;
    let pages: Vec<_> = files.par_iter().map(|(path, _)| picture::headers(path).map_err(|e| e.in_file(path))).collect();
    let (mut pictures, mut names, mut stacks) = (Vec::new(), TextColumn::empty(TextColumn::FILE), Vec::new());
    for ((path, name), pages) in files.iter().zip(pages) {
        let pages = pages?;
        let digits = pages.len().to_string().len();
        for (&header, page) in pages.iter().zip(1..) {
            names.push(&if pages.len() > 1 { format!("{name}#{page:0digits$}") } else { name.clone() });
            pictures.push(Picture { path, header, gain: gain(header.samples, options.conventions())? });
        }
        stacks.extend(Some(pages.len()).filter(|&pages| pages > 1));
    }
    let any = |test: &dyn Fn(&Picture) -> bool| pictures.iter().any(test);
    let ImageShape { height, width, channels: given } = shape.unwrap_or_else(|| usual_shape(&pictures));
    let mut channels = given.unwrap_or(if any(&|it| it.header.colour) { 3 } else { 1 });

    let (size, over_black) = ((height, width), AtomicUsize::new(0));
    let values = if any(&|it| it.header.samples != Samples::EightBit || it.gain.is_some()) {
        Values::Floats(decode_as(&pictures, &mut channels, given.is_none(), size, &over_black, |value| value)?.into())
    } else {
        Values::Bytes(decode_as(&pictures, &mut channels, given.is_none(), size, &over_black, to_byte)?.into())
    };
    let mut dataset = Dataset::new(Form::pictures(channels, height, width, Axes::ChannelsLast), values);
    if options.expect.is_none()
        && dataset.conventions.white == Some(White::Unscaled)
        && any(&|it| it.header.samples == Samples::Unscaled)
    {
        // Floats of any size beside integers on 0 to 1 would be on two scales.
        let trained = Some(&dataset.conventions);
        if pictures.iter().any(|it| !matches!(gain(it.header.samples, trained), Ok(None))) {
            return Err(DataError::MixedScales);
        }
    }
    let (all, over_black) = (pictures.len(), over_black.into_inner());
    let resized = pictures.iter().filter(|it| (it.header.height, it.header.width) != size).count();
    dataset.add_notices((resized > 0).then_some(Notice::Resized {
        resized,
        all,
        height,
        width,
        chosen: shape.is_none(),
    }));
    dataset
        .add_notices((!stacks.is_empty()).then(|| Notice::Stacks { files: stacks.len(), pages: stacks.iter().sum() }));
    dataset.add_notices((over_black > 0).then_some(Notice::OverBlack(over_black)));
    dataset.add_notices(any(&|it| it.gain.is_some()).then_some(Notice::StoredValues));
    Ok(Dataset { carried: vec![names], ..dataset })
}

fn gain(samples: Samples, trained: Option<&Conventions>) -> Result<Option<f32>> {
    let (Some(white), Some(trained)) = (samples.white(), trained) else { return Ok(None) };
    Ok(scale::keeps_stored_values(trained, white, matches!(samples, Samples::Signed(_)))?.then_some(white))
}

/// The size of the median picture, shrunk if it is a photograph's.
fn usual_shape(pictures: &[Picture]) -> ImageShape {
    let mut sizes: Vec<(usize, usize)> = pictures.iter().map(|it| (it.header.height, it.header.width)).collect();
    sizes.sort_by_key(|&(height, width)| (height * width, height));
    let (height, width) = sizes[sizes.len() / 2];
    let longest = height.max(width);
    let fit =
        |side: usize| if longest > LONGEST_SIDE { ((side * SHRUNK_SIDE + longest / 2) / longest).max(1) } else { side };
    ImageShape { height: fit(height), width: fit(width), channels: None }
}

/// If `may_be_grey` and no pixel has any colour, as in many a GIF or scan, `channels` becomes 1.
fn decode_as<T: bytemuck::Pod + PartialEq + Send>(
    pictures: &[Picture],
    channels: &mut usize,
    may_be_grey: bool,
    (height, width): (usize, usize),
    over_black: &AtomicUsize,
    convert: impl Fn(f32) -> T + Sync,
) -> Result<Vec<T>> {
    let (plane, features) = (height * width, limits::features(&[*channels, height, width])?);
    let mut values: Vec<T> = limits::zeros(limits::values(pictures.len(), features)?)?;
    let failure =
        values.par_chunks_mut(features).zip(pictures).find_map_first(|(example, &Picture { path, header, gain })| {
            let fill = |decoded: picture::Decoded| {
                over_black.fetch_add(decoded.over_black.into(), Relaxed);
                let scaled = decoded.values.into_iter().map(|value| gain.map_or(value, |gain| (value * gain).round()));
                example.iter_mut().zip(scaled).for_each(|(to, value)| *to = convert(value));
            };
            picture::decode(path, header, *channels, height, width).map(fill).err().map(|error| error.in_file(path))
        });
    failure.map_or(Ok(()), Err)?;

    let grey = |example: &[T]| example[plane..] == example[..features - plane];
    if may_be_grey && *channels > 1 && values.chunks(features).all(grey) {
        (0..pictures.len())
            .for_each(|index| values.copy_within(index * features..index * features + plane, index * plane));
        values.truncate(pictures.len() * plane);
        values.shrink_to_fit();
        *channels = 1;
    }
    Ok(values)
}
