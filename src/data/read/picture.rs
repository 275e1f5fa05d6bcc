//! Decodes one picture file to a given shape.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use crate::data::files::extension;
use crate::data::{DataError, Result, limits};

/// What a file's header says, with the EXIF rotation applied.
#[derive(Clone, Copy)]
pub struct Header {
    pub height: usize,
    pub width: usize,
    pub colour: bool,
    /// Whether it has more than 8 bits a channel.
    pub deep: bool,
    orientation: Orientation,
}

pub fn has_picture_name(path: &Path) -> bool {
    ImageFormat::from_extension(extension(path)).is_some_and(|format| format.reading_enabled())
}

pub fn header(path: &Path) -> Result<Header> {
    Ok(open(BufReader::new(File::open(path).map_err(DataError::Read)?))?.0)
}

/// The picture on 0 to 1, channels first. An 8-bit file gives multiples of 1/255.
pub fn decode(path: &Path, channels: usize, height: usize, width: usize) -> Result<Vec<f32>> {
    let bytes = fs::read(path).map_err(DataError::Read)?;
    if is_cut_jpeg(&bytes) {
        return Err(DataError::Picture("the file is cut short".into()));
    }
    let (header, decoder) = open(Cursor::new(bytes))?;
    let mut picture = DynamicImage::from_decoder(decoder).map_err(undecodable)?;
    picture.apply_orientation(header.orientation);
    if picture.color().has_alpha() && channels % 2 == 1 {
        picture = over_white(picture);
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
    if !header.deep {
        values.iter_mut().for_each(|value| *value = f32::from(crate::data::write::to_byte(*value)) / 255.0);
    } else if values.iter().any(|value| !value.is_finite()) {
        return Err(DataError::Picture("a pixel is not a finite number".into()));
    }
    Ok(values)
}

/// Goes by the content, since many a `.jpg` is a PNG.
fn open(source: impl BufRead + Seek + 'static) -> Result<(Header, impl ImageDecoder)> {
    let mut reader = ImageReader::new(source).with_guessed_format().map_err(DataError::Read)?;
    let mut allowed = Limits::default();
    allowed.max_alloc = Some(limits::MAX_PIXELS * 8);
    reader.limits(allowed);
    let mut decoder = reader.into_decoder().map_err(undecodable)?;
    let (mut width, mut height) = decoder.dimensions();
    limits::check("pixels", u128::from(width) * u128::from(height), limits::MAX_PIXELS, "shrink the picture")?;
    if width == 0 || height == 0 {
        return Err(DataError::Picture("it has no pixels".into()));
    }
    let orientation = decoder.orientation().map_err(undecodable)?;
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    if matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
        (width, height) = (height, width);
    }
    let colours = decoder.color_type();
    let (colour, deep) = (colours.has_color(), colours.bytes_per_pixel() > colours.channel_count());
    Ok((Header { height: height as usize, width: width as usize, colour, deep, orientation }, decoder))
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

/// This comes before resizing, or the hidden colour of clear pixels would bleed into the edges.
fn over_white(picture: DynamicImage) -> DynamicImage {
    const WHITE: u32 = u16::MAX as u32;
    let mut pixels = picture.into_rgba16();
    for image::Rgba([colours @ .., alpha]) in pixels.pixels_mut() {
        for colour in colours {
            *colour = (WHITE - ((WHITE - u32::from(*colour)) * u32::from(*alpha) + WHITE / 2) / WHITE) as u16;
        }
    }
    pixels.into()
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
