//! What is known of a picture before it is decoded.

use image::metadata::Orientation;

use crate::data::{DataError, Result, limits};

/// What a picture's header says, with the EXIF rotation applied.
#[derive(Clone, Copy)]
pub struct PictureHeader {
    pub height: usize,
    pub width: usize,
    pub colour: bool,
    pub samples: Samples,
    pub orientation: Orientation,
    /// For a TIFF, the offset of this page's directory.
    pub page: Option<u64>,
}

/// How a file stores its pixels.
#[derive(Clone, Copy, PartialEq)]
pub enum Samples {
    /// Or fewer bits.
    EightBit,
    SixteenBit,
    /// With this greatest value.
    Signed(f32),
    /// Floats and 32-bit integers, which have no white.
    Unscaled,
}

impl PictureHeader {
    pub fn new(
        (mut width, mut height): (u32, u32),
        colour: bool,
        samples: Samples,
        orientation: Orientation,
    ) -> Result<Self> {
        limits::check("pixels", u128::from(width) * u128::from(height), limits::MAX_PIXELS, "shrink the picture")?;
        if width == 0 || height == 0 {
            return Err(DataError::Picture("it has no pixels".into()));
        }
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        if matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
            (width, height) = (height, width);
        }
        Ok(Self { height: height as usize, width: width as usize, colour, samples, orientation, page: None })
    }
}

impl Samples {
    pub fn white(self) -> Option<f32> {
        match self {
            Self::EightBit => Some(u8::MAX.into()),
            Self::SixteenBit => Some(u16::MAX.into()),
            Self::Signed(white) => Some(white),
            Self::Unscaled => None,
        }
    }
}
