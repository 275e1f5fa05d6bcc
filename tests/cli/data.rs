//! Seeded data with a structure that the tests know.

use elbo::Dataset;
use elbo::data::{Axes, Form};
use image::GrayImage;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::support::Scratch;

pub const ROWS: usize = 320;
pub const COLUMNS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
pub const CLASSES: [&str; 3] = ["high", "low", "middle"];
/// The side of [`blobs`] for dense networks.
pub const SIDE: usize = 8;

/// Rows that follow two Gaussian factors, plus noise of deviation 0.3. The first factor's mean is that of the row's
/// [`class`]. Columns have means of 10, 20, and so on.
pub fn rows(count: usize, seed: u64) -> Vec<Vec<f64>> {
    const LOADINGS: [[f64; 2]; 6] = [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, -1.0], [-1.0, 0.5], [0.5, 2.0]];
    let mut normal = normals(seed);
    let row = |index| {
        let factors = [[3.0, -3.0, 0.0][class(index)] + 0.7 * normal(), normal()];
        let cell = |([first, second], place): ([f64; 2], u8)| {
            10.0 * f64::from(place) + first * factors[0] + second * factors[1] + 0.3 * normal()
        };
        LOADINGS.into_iter().zip(1..).map(cell).collect()
    };
    (0..count).map(row).collect()
}

/// Half of the rows are of the first class.
pub fn class(row: usize) -> usize {
    [0, 1, 0, 2][row % 4]
}

pub fn dataset(count: usize) -> Dataset {
    let labels: Vec<&str> = (0..count).map(|row| CLASSES[class(row)]).collect();
    Dataset::table_f64(&rows(count, 0).concat(), COLUMNS.map(String::from).into())
        .unwrap()
        .with_labels(&labels)
        .unwrap()
}

/// [`rows`] as CSV.
pub fn table(count: usize, seed: u64) -> String {
    csv(&rows(count, seed))
}

/// These rows between a column `name` and a column `kind`, their class. NaN is an empty cell.
pub fn csv(rows: &[Vec<f64>]) -> String {
    let mut text = format!("name,{},kind\n", COLUMNS[..rows[0].len()].join(","));
    for (index, row) in rows.iter().enumerate() {
        let cells: Vec<String> = row.iter().map(|cell| cell.to_string().replace("NaN", "")).collect();
        text += &format!("row-{index},{},{}\n", cells.join(","), CLASSES[class(index)]);
    }
    text
}

pub fn normals(seed: u64) -> impl FnMut() -> f64 {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    move || random.sample(StandardNormal)
}

pub fn picture_form([channels, height, width]: [usize; 3]) -> Form {
    Form::Pictures { channels, height, width, axes: if channels == 1 { Axes::Grey } else { Axes::ChannelsFirst } }
}

/// Pictures of one bright spot at a random place, dimmer in each further channel.
pub fn blobs(count: usize, [channels, height, width]: [usize; 3], seed: u64) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let picture = |_| {
        let [down, across] = [random.random_range(0.15..0.85), random.random_range(0.15..0.85)];
        (0..channels * height * width).map(move |at| {
            let (y, x) = ((at / width % height) as f64 / height as f64, (at % width) as f64 / width as f64);
            (-((y - down).powi(2) + (x - across).powi(2)) / 0.04).exp() / (1 + at / (height * width)) as f64
        })
    };
    (0..count).flat_map(picture).collect()
}

impl Scratch {
    pub fn write_blobs(&self, name: &str, count: usize, shape: [usize; 3]) {
        self.write_examples(name, &picture_form(shape), &blobs(count, shape, 0));
    }

    /// Grey PNG files, in turn in the sub-folders `cats` and `dogs`.
    pub fn write_photos(&self, folder: &str, count: usize, seed: u64) {
        for (index, pixels) in blobs(count, [1, SIDE, SIDE], seed).chunks(SIDE * SIDE).enumerate() {
            let name = format!("{folder}/{}/{index:03}.png", ["cats", "dogs"][index % 2]);
            let bytes = pixels.iter().map(|pixel| (255.0 * pixel) as u8).collect();
            self.write(&name, "");
            GrayImage::from_raw(SIDE as u32, SIDE as u32, bytes).unwrap().save(self.path(&name)).unwrap();
        }
    }
}
