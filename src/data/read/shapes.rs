//! The built-in set: discs, squares, triangles, crosses and rings of varying place and size.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::data::{Axes, Dataset, Form, ImageShape, Labels, Result, Values, limits};

const EXAMPLES: usize = 6000;
const SIDE: usize = 20;

/// A class's name, and the signed distance from a point to its outline at size 1.
type Class = (&'static str, fn(f64, f64) -> f64);

// Only operations that IEEE 754 rounds exactly appear here, so every platform draws the same bytes.
const CLASSES: [Class; 5] = [
    ("cross", |x, y| f64::max(x.abs().min(y.abs()) - 0.3, x.abs().max(y.abs()) - 1.0)),
    ("disc", |x, y| (x * x + y * y).sqrt() - 0.9),
    ("ring", |x, y| ((x * x + y * y).sqrt() - 0.8).abs() - 0.2),
    ("square", |x, y| x.abs().max(y.abs()) - 0.85),
    ("triangle", |x, y| f64::max(0.866 * x.abs() - 0.5 * y - 0.5, y - 0.8)),
];

pub fn generate(shape: Option<ImageShape>) -> Result<Dataset> {
    let ImageShape { height, width, channels } =
        shape.unwrap_or(ImageShape { height: SIDE, width: SIDE, channels: None });
    let form = Form::pictures(channels.unwrap_or(1), height, width, Axes::ChannelsLast);
    let mut bytes = limits::zeros(limits::values(EXAMPLES, form.features())?)?;
    bytes.par_chunks_mut(form.features()).enumerate().for_each(|(index, picture)| {
        picture.chunks_mut(height * width).for_each(|plane| draw(index, plane, height, width));
    });
    let labels = Labels::from_names((0..EXAMPLES).map(|index| CLASSES[index % CLASSES.len()].0))?;
    Dataset::new(form, Values::Bytes(bytes.into())).labelled(labels)
}

fn draw(index: usize, plane: &mut [u8], height: usize, width: usize) {
    // A hash, unlike a library's generator, is promised never to change.
    let uniform =
        |stream| (xxh3_64_with_seed(&(index as u64).to_le_bytes(), stream) >> 11) as f64 / (1u64 << 53) as f64;
    let side = height.min(width) as f64;
    let radius = side * (0.26 + 0.12 * uniform(0));
    let centre = |length: usize, stream| length as f64 / 2.0 + (2.0 * uniform(stream) - 1.0) * side * 0.1;
    let (centre_x, centre_y) = (centre(width, 1), centre(height, 2));
    let distance = CLASSES[index % CLASSES.len()].1;
    for (at, pixel) in plane.iter_mut().enumerate() {
        let (x, y) = ((at % width) as f64 + 0.5 - centre_x, (at / width) as f64 + 0.5 - centre_y);
        let coverage = 0.5 - radius * distance(x / radius, y / radius);
        *pixel = (coverage.clamp(0.0, 1.0) * 255.0).round() as u8;
    }
}
