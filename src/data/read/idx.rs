//! The header of an IDX file, the format of MNIST: two zeros, a type, the number of axes, and each one's length.

use std::io::{ErrorKind, Read};

use super::array::ArrayReader;
use super::element::{Element, Number};
use super::input::{Input, unreadable};
use crate::data::{DataError, Result};

pub fn open(mut input: Input) -> Result<ArrayReader> {
    let damaged = |cause: String| DataError::Damaged { format: "IDX", cause };
    let mut word = || {
        let mut bytes = [0; 4];
        input.stream.read_exact(&mut bytes).map(|()| bytes).map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => damaged("it ends within its header".into()),
            _ => unreadable(cause),
        })
    };
    let [_, _, code, axes] = word()?;
    let number = match code {
        0x08 => Number::U8,
        0x09 => Number::I8,
        0x0b => Number::I16,
        0x0c => Number::I32,
        0x0d => Number::F32,
        0x0e => Number::F64,
        _ => return Err(damaged(format!("{code:#04x} is no element type"))),
    };
    let shape = (0..axes).map(|_| Ok(u32::from_be_bytes(word()?).into())).collect::<Result<Vec<u64>>>()?;
    ArrayReader::new("IDX", input, &shape, Element { number, big_endian: true }, false)
}
