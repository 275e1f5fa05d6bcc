//! The header of a NumPy `.npy` file.

#[cfg(any(feature = "archives", feature = "sheets"))]
use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::array::ArrayReader;
use super::element::{Element, Number};
use super::input::{self, Input, peek};
use crate::data::error::excerpt;
use crate::data::{DataError, Result, limits};

/// NumPy refuses longer headers too.
const MAX_HEADER_BYTES: usize = 10_000;

/// Whether an array's first bytes give it a second axis.
#[cfg(any(feature = "archives", feature = "sheets"))]
pub fn has_several_axes(array: impl Read) -> bool {
    let mut start = Vec::new();
    array.take(12 + MAX_HEADER_BYTES as u64).read_to_end(&mut start).is_ok()
        && check_header(&start).is_ok()
        && NpyHeader::from_reader(start.as_slice()).is_ok_and(|header| header.shape().iter().skip(1).any(|&it| it > 1))
}

pub fn open(mut input: Input) -> Result<ArrayReader> {
    let start;
    (start, input.stream) = peek(input.stream, 12 + MAX_HEADER_BYTES as u64)?;
    check_header(&start)?;
    let header = NpyHeader::from_reader(&mut input.stream).map_err(|cause| damaged(&cause.to_string()))?;
    let dtype = header.dtype();
    let unreal = || DataError::ElementType(excerpt(&dtype.descr()));
    let DType::Plain(plain) = &dtype else { return Err(unreal()) };
    let number = match (plain.type_char(), plain.size_field()) {
        (TypeChar::Bool | TypeChar::Uint, 1) => Number::U8,
        (TypeChar::Uint, 2) => Number::U16,
        (TypeChar::Uint, 4) => Number::U32,
        (TypeChar::Uint, 8) => Number::U64,
        (TypeChar::Int, 1) => Number::I8,
        (TypeChar::Int, 2) => Number::I16,
        (TypeChar::Int, 4) => Number::I32,
        (TypeChar::Int, 8) => Number::I64,
        (TypeChar::Float, 2) => Number::F16,
        (TypeChar::Float, 4) => Number::F32,
        (TypeChar::Float, 8) => Number::F64,
        _ => return Err(unreal()),
    };
    let element = Element { number, big_endian: plain.endianness() == Endianness::Big };
    ArrayReader::new(".npy", input, header.shape(), element, header.order() == Order::Fortran)
}

/// The header's parser allocates, recurses and multiplies as the header says, so those are bounded first.
fn check_header(start: &[u8]) -> Result<()> {
    let (length, rest) = match start.strip_prefix(b"\x93NUMPY") {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([_, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return Err(damaged("it does not start as one")),
    };
    let text = rest.get(..length as usize).ok_or_else(|| damaged("its header is cut short, or too long"))?;
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > 4 {
        return Err(DataError::ElementType("record".into()));
    }
    let shape = text.rsplit(|&byte| byte == b'(').next().unwrap_or_default();
    let shape = String::from_utf8_lossy(shape.split(|&byte| byte == b')').next().unwrap_or_default());
    let axes = shape.split(',').filter_map(|axis| axis.trim().parse::<u128>().ok());
    let values = axes.fold(1u128, |product, axis| product.saturating_mul(axis.max(1)));
    limits::check("values", values, limits::MAX_VALUES, "split the data")
}

fn damaged(cause: &str) -> DataError {
    input::damaged(".npy")(cause)
}
