//! Files to a dataset. `open` picks the reader for a path.

#[cfg(any(feature = "archives", feature = "sheets"))]
mod archive;
mod array;
mod cells;
mod columns;
mod element;
mod folder;
mod idx;
mod input;
mod kinds;
mod label_file;
pub(super) mod names;
mod notice;
mod npy;
mod open;
mod picture;
mod picture_header;
mod pixels;
mod scale;
mod shapes;
mod table;
mod text;
mod tiff;
mod typed;

pub(super) use cells::is_gap;
