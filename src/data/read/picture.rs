//! Decodes one picture file to a given shape.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::input::guarded;
use super::picture_header::{PictureHeader, Samples};
use super::tiff;
use crate::data::paths::extension;
use crate::data::{DataError, Result, limits};

/// Formats that cameras, phones, scanners and microscopes write, and that elbo has no decoder for.
const FOREIGN: &str = "heic heif hif avif jxl jp2 j2k jpx dng cr2 cr3 crw nef nrw arw orf rw2 raf pef srw \
                       dcm czi nd2 lif lsm fits exr hdr psd xcf tga ico dds qoi pcx svg";

/// A picture's values, channels first: on 0 to 1 if its samples have a white, and multiples of 1/255 if they are 8-bit.
pub struct Decoded {
    pub values: Vec<f32>,
    pub over_black: bool,
}

pub fn has_picture_name(path: &Path) -> bool {
    let extension = extension(path);
    matches!(extension.as_str(), "tif" | "tiff" | "btf" | "tf8" | "jpe")
        || ImageFormat::from_extension(extension).is_some_and(|format| format.reading_enabled())
}

/// The path's extension, if it is that of a picture which elbo cannot read.
pub fn foreign_format(path: &Path) -> Option<String> {
    let (lower, as_written) = (extension(path), path.extension()?.to_string_lossy());
    FOREIGN.split(' ').any(|it| it == lower).then(|| as_written.into())
}

/// One for each picture in the file.
pub fn headers(path: &Path) -> Result<Vec<PictureHeader>> {
    let mut file = BufReader::new(File::open(path).map_err(DataError::Read)?);
    if tiff::is_tiff(file.fill_buf().map_err(DataError::Read)?) {
        return guarded("TIFF", || tiff::headers(path));
    }
    let mut decoder = open(file)?;
    let colours = decoder.color_type();
    let samples = match colours.bytes_per_pixel() / colours.channel_count() {
        1 => Samples::EightBit,
        2 => Samples::SixteenBit,
        _ => Samples::Unscaled,
    };
    let orientation = decoder.orientation().map_err(undecodable)?;
    Ok(vec![PictureHeader::new(decoder.dimensions(), colours.has_color(), samples, orientation)?])
}

pub fn decode(path: &Path, header: PictureHeader, channels: usize, height: usize, width: usize) -> Result<Decoded> {
    let mut picture = match header.page {
        Some(page) => guarded("TIFF", || tiff::decode(path, page, header.samples))?,
        None => {
            let bytes = fs::read(path).map_err(DataError::Read)?;
            if is_cut_jpeg(&bytes) {
                return Err(DataError::Picture("the file is cut short".into()));
            }
            DynamicImage::from_decoder(open(Cursor::new(bytes))?).map_err(undecodable)?
        }
    };
    picture.apply_orientation(header.orientation);
    let mut over_black = false;
    if picture.color().has_alpha() && channels % 2 == 1 {
        (picture, over_black) = flatten(picture);
    }
    let pixels = resize(picture, width as u32, height as u32)?.into_rgba32f();

    let mut values = Vec::with_capacity(channels * height * width);
    for channel in 0..channels {
        values.extend(pixels.pixels().map(|&image::Rgba([red, green, blue, alpha])| match (channels, channel) {
            // The weights of ITU-R 601, arranged so that grey stays exactly as it is.
            (1 | 2, 0) => green + 0.299 * (red - green) + 0.114 * (blue - green),
            (2, _) => alpha,
            _ => [red, green, blue, alpha][channel],
        }));
    }
    if header.samples == Samples::EightBit {
        values.iter_mut().for_each(|value| *value = f32::from(crate::data::write::to_byte(*value)) / 255.0);
    } else if values.iter().any(|value| !value.is_finite()) {
        return Err(DataError::Picture("a pixel is not a finite number".into()));
    }
    Ok(Decoded { values, over_black })
}

/// Goes by the content, since many a `.jpg` is a PNG.
fn open(source: impl BufRead + Seek + 'static) -> Result<impl ImageDecoder> {
    let mut reader = ImageReader::new(source).with_guessed_format().map_err(DataError::Read)?;
    let mut allowed = Limits::default();
    allowed.max_alloc = Some(limits::MAX_PIXELS * 8);
    reader.limits(allowed);
    reader.into_decoder().map_err(undecodable)
}

/// The JPEG decoder paints the lost part of a cut file grey and reports nothing, so the end marker is looked for here.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(&[0xff, 0xd8]) else { return false };
    // The segments before the scan are stepped over, as a thumbnail in them has an end marker of its own.
    while let &[0xff, marker @ 0xc0..=0xfe, high, low, ..] = rest
        && marker != 0xda
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    memchr::memmem::find(rest, &[0xff, 0xd9]).is_none()
}

/// Lays a picture over white or, if it is a white shape that would vanish there, over black; and says whether black.
///
/// This comes before resizing, or the hidden colour of clear pixels would bleed into the edges.
fn flatten(picture: DynamicImage) -> (DynamicImage, bool) {
    const WHITE: u32 = u16::MAX as u32;
    let mut pixels = picture.into_rgba16();
    let (mut ink, mut white_ink) = (0, 0);
    for &image::Rgba([red, green, blue, alpha]) in pixels.pixels() {
        ink += u64::from(alpha);
        white_ink += if u32::from(red.min(green).min(blue)) > WHITE / 10 * 9 { u64::from(alpha) } else { 0 };
    }
    // A white page with clear corners is no white shape.
    let area = u64::from(WHITE) * u64::from(pixels.width()) * u64::from(pixels.height());
    let over_black = 100 * white_ink > 99 * ink && 20 * ink < 19 * area;
    for image::Rgba([colours @ .., alpha]) in pixels.pixels_mut() {
        let fade = |value: u32| (value * u32::from(*alpha) + WHITE / 2) / WHITE;
        for colour in colours {
            *colour = if over_black { fade((*colour).into()) } else { WHITE - fade(WHITE - u32::from(*colour)) } as u16;
        }
    }
    (pixels.into(), over_black)
}

fn resize(picture: DynamicImage, width: u32, height: u32) -> Result<DynamicImage> {
    if (picture.width(), picture.height()) == (width, height) {
        return Ok(picture);
    }
    // An alpha that is kept is a feature like the others, and does not weigh them.
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear)).use_alpha(false);
    let mut resized = DynamicImage::new(width, height, picture.color());
    Resizer::new().resize(&picture, &mut resized, &options).map_err(|cause| DataError::Picture(cause.to_string()))?;
    Ok(resized)
}

fn undecodable(cause: ImageError) -> DataError {
    DataError::Picture(cause.to_string().trim().replace('\n', " "))
}
