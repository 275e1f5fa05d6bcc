//! The pages of a TIFF file, in the kinds of samples that scanners, cameras and microscopes write.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use super::picture_header::{PictureHeader, Samples};
use crate::data::{DataError, Result, limits};

const BLACK_IS_ZERO: u8 = 1;
const PALETTE: u16 = 3;

pub fn is_tiff(start: &[u8]) -> bool {
    matches!(start, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

/// The header of each page that is no thumbnail or mask.
pub fn headers(path: &Path) -> Result<Vec<PictureHeader>> {
    let mut decoder = Decoder::new(Patched::open(path)?).map_err(undecodable)?;
    let description = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let mut headers = Vec::new();
    loop {
        if tag(&mut decoder, Tag::NewSubfileType, 0) & 0b101 == 0 || (headers.is_empty() && !decoder.more_images()) {
            headers.push(header(&mut decoder)?);
        }
        if !decoder.more_images() {
            break;
        }
        decoder.next_image().map_err(undecodable)?;
    }
    // ImageJ lists only the first page of a stack of over 4 GiB.
    let promised = description.lines().find_map(|line| line.strip_prefix("images=")?.parse::<usize>().ok());
    if promised.is_some_and(|pages| pages > 1) && headers.len() == 1 {
        return Err(DataError::Picture("it lists only the first page of its stack; save it as BigTIFF".into()));
    }
    Ok(headers)
}

fn header(decoder: &mut Decoder<Patched>) -> Result<PictureHeader> {
    let (width, height) = decoder.dimensions().map_err(undecodable)?;
    let palette = tag(decoder, Tag::PhotometricInterpretation, 1) == PALETTE;
    let samples = match (tag(decoder, Tag::SampleFormat, 1), tag(decoder, Tag::BitsPerSample, 1)) {
        (1, ..=8) => Samples::EightBit,
        (1, ..=16) => Samples::SixteenBit,
        (2, bits @ (8 | 16)) => Samples::Signed(((1 << (bits - 1)) - 1) as f32),
        _ => Samples::Unscaled,
    };
    let orientation =
        Orientation::from_exif(tag(decoder, Tag::Orientation, 1) as u8).unwrap_or(Orientation::NoTransforms);
    let colour = palette || tag(decoder, Tag::SamplesPerPixel, 1) > 2;
    Ok(PictureHeader {
        page: decoder.ifd_pointer().map(|it| it.0),
        ..PictureHeader::new((width, height), colour, samples, orientation)?
    })
}

/// The page whose directory is at this offset.
pub fn decode(path: &Path, page: u64, samples: Samples) -> Result<DynamicImage> {
    let mut file = Patched::open(path)?;
    let palette = file.start_at(page).map_err(|cause| undecodable(cause.into()))?;
    let mut allowed = Limits::default();
    allowed.decoding_buffer_size = (limits::MAX_PIXELS * 8).try_into().unwrap_or(usize::MAX);
    allowed.intermediate_buffer_size = allowed.decoding_buffer_size;
    let mut decoder = Decoder::new(file).map_err(undecodable)?.with_limits(allowed);
    let colours = palette.then(|| decoder.get_tag_u16_vec(Tag::ColorMap)).transpose().map_err(undecodable)?;
    let (size, kind) = (decoder.dimensions().map_err(undecodable)?, decoder.colortype().map_err(undecodable)?);
    let has_alpha = matches!(tag(&mut decoder, Tag::ExtraSamples, 0), 1 | 2);
    let channels = match kind {
        ColorType::Gray(_) | ColorType::RGB(_) | ColorType::RGBA(_) => kind.num_samples(),
        ColorType::CMYK(8 | 16) | ColorType::YCbCr(8) => kind.num_samples(),
        ColorType::Multiband { num_samples, .. } if num_samples == 3 || (has_alpha && num_samples <= 4) => num_samples,
        _ => return Err(unsupported(format!("its pixels are {kind:?}"))),
    };
    // Fax machines fill bytes from the low bit.
    decoder.inner().reverses_bits = tag(&mut decoder, Tag::FillOrder, 1) == 2;
    let mut stored = DecodingResult::U8(Vec::new());
    let layout = decoder.read_image_to_buffer(&mut stored).map_err(undecodable)?;
    let page = Page { size, channels: channels.into(), planar: layout.planes > 1 };

    let white = samples.white().unwrap_or(1.0);
    macro_rules! floats {
        ($values:expr, $to_float:expr) => {
            page.floats(page.interleave($values)?.into_iter().map(|it| $to_float(it) / white).collect())
        };
    }
    let picture = match stored {
        DecodingResult::U8(bytes) => page.bytes(bytes, kind, colours)?,
        DecodingResult::U16(_) if palette => return Err(unsupported("its palette has over 256 colours".into())),
        DecodingResult::U16(words) => page.words(page.interleave(words)?, kind),
        DecodingResult::U32(values) => floats!(values, |it| it as f32),
        DecodingResult::U64(values) => floats!(values, |it| it as f32),
        DecodingResult::I8(values) => floats!(values, f32::from),
        DecodingResult::I16(values) => floats!(values, f32::from),
        DecodingResult::I32(values) => floats!(values, |it| it as f32),
        DecodingResult::I64(values) => floats!(values, |it| it as f32),
        DecodingResult::F16(values) => floats!(values, f32::from),
        DecodingResult::F32(values) => floats!(values, f32::from),
        DecodingResult::F64(values) => floats!(values, |it| it as f32),
    };
    picture.ok_or_else(too_few_samples)
}

struct Page {
    size: (u32, u32),
    channels: usize,
    /// Whether each channel is stored whole, one after another.
    planar: bool,
}

impl Page {
    fn interleave<T: Copy>(&self, samples: Vec<T>) -> Result<Vec<T>> {
        let pixels = self.size.0 as usize * self.size.1 as usize;
        match pixels * self.channels {
            count if samples.len() < count => Err(too_few_samples()),
            count if self.planar => {
                Ok((0..count).map(|at| samples[at % self.channels * pixels + at / self.channels]).collect())
            }
            _ => Ok(samples),
        }
    }

    fn bytes(&self, mut bytes: Vec<u8>, kind: ColorType, palette: Option<Vec<u16>>) -> Result<Option<DynamicImage>> {
        let ((width, height), bits) = (self.size, usize::from(kind.bit_depth()));
        if bits < 8 {
            if self.channels > 1 || 8 % bits != 0 {
                return Err(unsupported(format!("its pixels are {kind:?}")));
            }
            let most = (1 << bits) - 1;
            let gain = if palette.is_some() { 1 } else { u8::MAX / most };
            let sample = |row: &[u8], x: usize| (row[x * bits / 8] >> (8 - bits - x * bits % 8) & most) * gain;
            let rows = bytes.chunks_exact((width as usize * bits).div_ceil(8));
            bytes = rows.flat_map(|row| (0..width as usize).map(move |x| sample(row, x))).collect();
        }
        let bytes = self.interleave(bytes)?;
        let rgb = |bytes| ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageRgb8);
        Ok(match (palette, kind, self.channels) {
            (Some(palette), _, channels) => {
                // Some programs write a palette of bytes, though it should have 16 bits.
                let shift = if palette.iter().all(|&it| it < 256) { 0 } else { 8 };
                let entry = |at: usize| palette.get(at).map(|it| (it >> shift) as u8);
                let colour =
                    |pixel: &[u8]| [0, 1, 2].map(|part| entry(part * (palette.len() / 3) + usize::from(pixel[0])));
                bytes.chunks(channels).flat_map(colour).collect::<Option<_>>().and_then(rgb)
            }
            (_, ColorType::CMYK(_), _) => {
                rgb(bytes.as_chunks().0.iter().flat_map(|it| from_cmyk(it, 255.0).map(|it| it as u8)).collect())
            }
            (_, ColorType::YCbCr(_), _) => rgb(bytes.as_chunks().0.iter().flat_map(from_ycbcr).collect()),
            (.., 1) => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageLuma8),
            (.., 2) => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageLumaA8),
            (.., 3) => rgb(bytes),
            _ => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageRgba8),
        })
    }

    fn words(&self, words: Vec<u16>, kind: ColorType) -> Option<DynamicImage> {
        let (width, height) = self.size;
        let rgb = |words| ImageBuffer::from_raw(width, height, words).map(DynamicImage::ImageRgb16);
        match (kind, self.channels) {
            (ColorType::CMYK(_), _) => {
                rgb(words.as_chunks().0.iter().flat_map(|it| from_cmyk(it, 65535.0).map(|it| it as u16)).collect())
            }
            (_, 1) => ImageBuffer::from_raw(width, height, words).map(DynamicImage::ImageLuma16),
            (_, 2) => ImageBuffer::from_raw(width, height, words).map(DynamicImage::ImageLumaA16),
            (_, 3) => rgb(words),
            _ => ImageBuffer::from_raw(width, height, words).map(DynamicImage::ImageRgba16),
        }
    }

    /// `image` has no grey of floats.
    fn floats(&self, mut floats: Vec<f32>) -> Option<DynamicImage> {
        if self.channels < 3 {
            floats =
                floats.chunks(self.channels).flat_map(|it| [it[0]; 2].into_iter().chain(it.iter().copied())).collect();
        }
        match self.channels % 2 {
            1 => ImageBuffer::from_raw(self.size.0, self.size.1, floats).map(DynamicImage::ImageRgb32F),
            _ => ImageBuffer::from_raw(self.size.0, self.size.1, floats).map(DynamicImage::ImageRgba32F),
        }
    }
}

/// Callers round down, since the fingerprints of saved runs rest on that.
fn from_cmyk<T: Copy + Into<f32>>(inks: &[T; 4], full: f32) -> [f32; 3] {
    [0, 1, 2].map(|ink| (full - inks[ink].into()) * (1.0 - inks[3].into() / full))
}

/// By the coefficients of ITU-R 601 over the full range, which are TIFF's defaults.
fn from_ycbcr(pixel: &[u8; 3]) -> [u8; 3] {
    let (luma, blue, red) = (f32::from(pixel[0]), f32::from(pixel[1]) - 128.0, f32::from(pixel[2]) - 128.0);
    [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue].map(|it| (it + 0.5) as u8)
}

/// The first value of a tag.
fn tag(decoder: &mut Decoder<Patched>, tag: Tag, default: u16) -> u16 {
    decoder.find_tag_unsigned_vec(tag).ok().flatten().and_then(|values| values.first().copied()).unwrap_or(default)
}

/// A file that the decoder sees with a few bytes changed, since it has no palettes and no quick way to a page.
struct Patched {
    file: BufReader<File>,
    position: u64,
    patches: Vec<(u64, u8)>,
    reverses_bits: bool,
}

impl Patched {
    fn open(path: &Path) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(DataError::Read)?);
        Ok(Self { file, position: 0, patches: Vec::new(), reverses_bits: false })
    }

    /// Makes this page the first, and says whether it has a palette, whose indices then pass for grey.
    fn start_at(&mut self, page: u64) -> io::Result<bool> {
        let little = self.number(0, 1, true)? == u64::from(b'I');
        // The size of an offset, which is also where the header has the first, and of a directory's count of entries.
        let (offset, count) = if self.number(2, 2, little)? == 43 { (8, 8) } else { (4, 2) };
        let mut palette = false;
        for index in 0..self.number(page, count, little)? {
            let entry = page + count + index * (4 + 2 * offset);
            let value = entry + 4 + offset;
            let is_photometric = self.number(entry, 2, little)? == u64::from(Tag::PhotometricInterpretation.to_u16());
            if is_photometric && self.number(value, 2, little)? == u64::from(PALETTE) {
                self.patches.push((value + u64::from(!little), BLACK_IS_ZERO));
                palette = true;
            }
        }
        let place = |byte| offset + if little { byte } else { offset - 1 - byte };
        self.patches.extend((0..offset).map(|byte| (place(byte), (page >> (8 * byte)) as u8)));
        self.rewind().map(|()| palette)
    }

    fn number(&mut self, at: u64, length: u64, little: bool) -> io::Result<u64> {
        let (mut bytes, length) = ([0; 8], length as usize);
        self.seek(SeekFrom::Start(at))?;
        self.read_exact(if little { &mut bytes[..length] } else { &mut bytes[8 - length..] })?;
        Ok(if little { u64::from_le_bytes(bytes) } else { u64::from_be_bytes(bytes) })
    }
}

impl Read for Patched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let span = self.position..self.position + count as u64;
        for &(at, byte) in self.patches.iter().filter(|(at, _)| span.contains(at)) {
            buffer[(at - span.start) as usize] = byte;
        }
        if self.reverses_bits {
            buffer[..count].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        self.position = span.end;
        Ok(count)
    }
}

impl Seek for Patched {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}

fn too_few_samples() -> DataError {
    DataError::Picture("it has too few samples or colours".into())
}

fn unsupported(what: String) -> DataError {
    DataError::Picture(format!("{what}; save it as a grey or RGB TIFF with LZW compression"))
}

fn undecodable(cause: TiffError) -> DataError {
    match cause {
        TiffError::UnsupportedError(cause) => unsupported(cause.to_string()),
        cause => DataError::Picture(cause.to_string()),
    }
}
