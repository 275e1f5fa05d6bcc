//! Where a tensor lies on the device, and the WGSL that reaches it.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    F32,
    /// A copy for matrix units.
    F16,
    /// In a chain's workgroup memory, which holds so many of the rows.
    Workgroup(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tensor {
    pub storage: Storage,
    pub arena: usize,
    pub offset: usize,
    pub rows: usize,
    /// The vec4s in a row.
    pub width: usize,
    /// The unused vec4s after each row.
    pub gap: usize,
}

/// A tensor's row as a channels-last picture. A vector is a single pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Nhwc {
    pub height: usize,
    pub width: usize,
    pub channel_vec4s: usize,
}

/// Which floats of a row hold features: in each run of `period` vec4s, every `step`th of the first `used`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lanes {
    pub period: usize,
    pub used: usize,
    pub step: usize,
}

impl Nhwc {
    pub fn pixels(self) -> usize {
        self.height * self.width
    }
}

impl Lanes {
    pub fn all(width: usize) -> Self {
        Self { period: width, used: 4 * width, step: 1 }
    }
}

impl Storage {
    /// The WGSL type of an element of its arena.
    pub(super) fn element(self) -> &'static str {
        if self == Self::F16 { "vec4<f16>" } else { "Stored" }
    }

    pub fn vec4_bytes(self) -> usize {
        if self == Self::F16 { 8 } else { 16 }
    }
}

impl Tensor {
    pub fn pitch(&self) -> usize {
        self.width + self.gap
    }

    pub fn bytes(&self) -> Range<usize> {
        let each = self.storage.vec4_bytes();
        each * self.offset..each * (self.offset + self.rows * self.pitch())
    }

    /// Which of the stored rows holds `row`.
    pub(super) fn stored_row(&self, row: &str) -> String {
        if let Storage::Workgroup(rows) = self.storage { format!("{row} % {rows}u") } else { row.into() }
    }

    pub(super) fn load(&self, address: &str) -> String {
        match self.storage {
            Storage::F32 => format!("unpack(arena{}[{address}])", self.arena),
            Storage::F16 => format!("arena{}[{address}]", self.arena),
            Storage::Workgroup(_) => format!("activations[{address}]"),
        }
    }

    /// A load that gives zero unless `inside`.
    pub(super) fn predicated_load(&self, address: &str, inside: &str) -> String {
        let load = self.load(&format!("select(0u, {address}, {inside})"));
        // Only arenas keep their first element zero.
        if matches!(self.storage, Storage::Workgroup(_)) { format!("select(vec4f(), {load}, {inside})") } else { load }
    }

    pub(super) fn store(&self, address: &str, value: &str) -> String {
        match self.storage {
            Storage::F32 => format!("arena{}[{address}] = pack({value});", self.arena),
            Storage::F16 => format!("arena{}[{address}] = saturate_to_f16({value});", self.arena),
            Storage::Workgroup(_) => format!("activations[{address}] = {value};"),
        }
    }
}
