//! The number types that binary arrays hold.

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

#[derive(Clone, Copy)]
pub struct Element {
    pub number: Number,
    pub big_endian: bool,
}

impl Element {
    pub fn size(self) -> usize {
        match self.number {
            Number::U8 | Number::I8 => 1,
            Number::U16 | Number::I16 | Number::F16 => 2,
            Number::U32 | Number::I32 | Number::F32 => 4,
            Number::U64 | Number::I64 | Number::F64 => 8,
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<f64> {
        match self.number {
            Number::U8 => self.each(bytes, |b| u8::from_le_bytes(b).into()),
            Number::U16 => self.each(bytes, |b| u16::from_le_bytes(b).into()),
            Number::U32 => self.each(bytes, |b| u32::from_le_bytes(b).into()),
            Number::U64 => self.each(bytes, |b| u64::from_le_bytes(b) as f64),
            Number::I8 => self.each(bytes, |b| i8::from_le_bytes(b).into()),
            Number::I16 => self.each(bytes, |b| i16::from_le_bytes(b).into()),
            Number::I32 => self.each(bytes, |b| i32::from_le_bytes(b).into()),
            Number::I64 => self.each(bytes, |b| i64::from_le_bytes(b) as f64),
            Number::F16 => self.each(bytes, |b| f16::from_le_bytes(b).into()),
            Number::F32 => self.each(bytes, |b| f32::from_le_bytes(b).into()),
            Number::F64 => self.each(bytes, f64::from_le_bytes),
        }
    }

    /// One element as text, with every digit of a 64-bit id.
    pub fn to_text(self, bytes: &[u8]) -> String {
        match self.number {
            Number::U64 => self.each(bytes, |b| u64::from_le_bytes(b).to_string()).concat(),
            Number::I64 => self.each(bytes, |b| i64::from_le_bytes(b).to_string()).concat(),
            number => match self.decode(bytes)[0] {
                value if value.is_nan() => String::new(),
                value if number == Number::F32 => (value as f32).to_string(),
                value => value.to_string(),
            },
        }
    }

    fn each<const N: usize, T>(self, bytes: &[u8], from_little_endian: impl Fn([u8; N]) -> T) -> Vec<T> {
        let convert = |mut element: [u8; N]| {
            if self.big_endian {
                element.reverse();
            }
            from_little_endian(element)
        };
        bytes.as_chunks().0.iter().copied().map(convert).collect()
    }
}
