//! Pictures side by side.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageBuffer};

use crate::data::files::Draft;
use crate::data::{DataError, Result, limits};

/// The pixels between two pictures. There are none around the edge.
const GAP: usize = 2;
/// Grey shows where a picture ends, whether its background is black or white.
const GAP_SHADE: u8 = 64;

/// Lays out pictures in rows of `across`, two pixels apart. Their values are on 0 to 1, flattened channels first.
///
/// # Panics
/// If `channels` is not 1 to 4, or a side is 0.
pub fn grid(values: &[f32], channels: usize, height: usize, width: usize, across: usize) -> DynamicImage {
    let mut grid = Grid::new([channels, height, width], values.len() / (channels * height * width), across);
    grid.draw(values);
    grid.into_image()
}

/// A value on 0 to 1 as the nearest byte.
pub fn to_byte(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

pub fn write_png(picture: &DynamicImage, to: impl Write) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    picture.write_with_encoder(PngEncoder::new(&mut to)).map_err(io::Error::other)?;
    to.flush()
}

struct Grid {
    picture: [usize; 3],
    across: usize,
    size: (usize, usize),
    bytes: Vec<u8>,
    drawn: usize,
}

impl Grid {
    fn new(picture: [usize; 3], count: usize, across: usize) -> Self {
        let across = across.clamp(1, count.max(1));
        let size = Self::size(picture, count, across);
        Self { picture, across, size, bytes: vec![GAP_SHADE; size.0 * size.1 * picture[0]], drawn: 0 }
    }

    /// The height and the width.
    fn size([_, height, width]: [usize; 3], count: usize, across: usize) -> (usize, usize) {
        (count.div_ceil(across).max(1) * (height + GAP) - GAP, across * (width + GAP) - GAP)
    }

    fn draw(&mut self, pictures: &[f32]) {
        let [channels, height, width] = self.picture;
        for picture in pictures.chunks_exact(channels * height * width) {
            let (top, left) = (self.drawn / self.across * (height + GAP), self.drawn % self.across * (width + GAP));
            for (line, values) in picture.chunks(width).enumerate() {
                let start = ((top + line % height) * self.size.1 + left) * channels + line / height;
                let bytes = self.bytes[start..].iter_mut().step_by(channels);
                values.iter().zip(bytes).for_each(|(&value, byte)| *byte = to_byte(value));
            }
            self.drawn += 1;
        }
    }

    fn into_image(self) -> DynamicImage {
        let (height, width) = (self.size.0 as u32, self.size.1 as u32);
        let image = match self.picture[0] {
            1 => ImageBuffer::from_raw(width, height, self.bytes).map(DynamicImage::ImageLuma8),
            2 => ImageBuffer::from_raw(width, height, self.bytes).map(DynamicImage::ImageLumaA8),
            3 => ImageBuffer::from_raw(width, height, self.bytes).map(DynamicImage::ImageRgb8),
            4 => ImageBuffer::from_raw(width, height, self.bytes).map(DynamicImage::ImageRgba8),
            _ => None,
        };
        image.expect("a picture has 1 to 4 channels")
    }
}

/// A PNG file with a grid that is as square as can be.
pub struct GridFile {
    file: Draft,
    grid: Grid,
}

impl GridFile {
    pub fn create(path: &Path, picture: [usize; 3], count: usize) -> Result<Self> {
        let across = (count - 1).isqrt() + 1;
        let (height, width) = Grid::size(picture, count, across);
        let remedy = "ask for fewer pictures, or write them to .npy or DIR/";
        limits::check("pixels in a grid", height as u128 * width as u128, limits::MAX_PIXELS, remedy)?;
        Ok(Self { file: Draft::create(path).map_err(DataError::Write)?, grid: Grid::new(picture, count, across) })
    }

    pub fn write(&mut self, pictures: &[f32]) {
        self.grid.draw(pictures);
    }

    pub fn finish(mut self) -> io::Result<()> {
        write_png(&self.grid.into_image(), &mut self.file)?;
        self.file.publish()
    }
}
