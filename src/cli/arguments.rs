//! Arguments that several commands take.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use elbo::data::{DecimalMark, Expected, Header, ReadOptions};
use elbo::gpu::DeviceKind;
use elbo::{Dataset, Gpu};

use crate::console;
use crate::failure::Result;

const READING: &str = "What a file leaves open";

#[derive(clap::Args)]
#[command(next_help_heading = "For every command")]
pub struct Global {
    /// The adapter, by its index or a part of its name in `elbo devices` [default: the best]
    #[arg(long, global = true, value_name = "NAME|INDEX")]
    pub device: Option<String>,
    /// Fixes all randomness [default: 0]
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
    /// Print results as JSON lines
    #[arg(long, global = true)]
    pub json: bool,
}

impl Global {
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(0)
    }

    /// Opens the device, and names it.
    pub fn gpu(&self) -> Result<Gpu> {
        Ok(self.gpu_while(|| Ok(()))?.0)
    }

    /// The same, while `read` runs, since both can take a while.
    pub fn gpu_while<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<(Gpu, T)> {
        let (gpu, read) = std::thread::scope(|scope| {
            let opening = scope.spawn(|| Gpu::open(self.device.as_deref()));
            let read = read();
            (opening.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), read)
        });
        let (read, gpu) = (read?, gpu?);
        introduce(&gpu, self.device.is_some());
        Ok((gpu, read))
    }
}

/// Names the device. Unless the user `chose` it, a software driver means that no GPU was found.
fn introduce(gpu: &Gpu, chose: bool) {
    console::tell(format!("device: {}", gpu.info().name));
    if gpu.info().kind == DeviceKind::Software && !chose {
        console::tell(
            "note: no GPU was found, so this runs on the CPU, through a software driver; \
             if the machine has a GPU, install its driver",
        );
    }
}

/// How the data is read, and what in it is no feature.
#[derive(clap::Args)]
pub struct Columns {
    /// Class labels: a column, an array in the .npz, or a file with one label an example [default: the sub-folders' names]
    #[arg(long, value_name = "COLUMN|FILE", help_heading = "Data")]
    pub labels: Option<String>,
    /// Columns that are not features
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Data")]
    pub ignore: Vec<String>,
    /// What parts a text's cells: a character, `tab` or `space` [default: found in the first rows]
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = READING)]
    delimiter: Option<u8>,
    /// The decimal mark: `point` or `comma`, or the character [default: found in the cells]
    #[arg(long, value_name = "MARK", value_parser = decimal, help_heading = READING)]
    decimal: Option<DecimalMark>,
    /// The line with the columns' names, counted from 1 [default: found in the first rows]
    #[arg(long, value_name = "LINE|none", value_parser = header, help_heading = READING)]
    header: Option<Header>,
    /// A text's encoding, such as windows-1252 or shift_jis [default: detected]
    #[arg(long, value_name = "NAME", help_heading = READING)]
    encoding: Option<String>,
    /// A workbook's sheet, by name or from 1 [default: the first that holds a table]
    #[arg(long, value_name = "NAME|N", help_heading = READING)]
    sheet: Option<String>,
    /// The array in an .npz, or the file in a .zip [default: the only one with examples]
    #[arg(long, value_name = "NAME", help_heading = READING)]
    key: Option<String>,
}

impl Columns {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            labels: self.labels.clone(),
            ignore: self.ignore.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal,
            header: self.header,
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            key: self.key.clone(),
            ..Default::default()
        }
    }

    /// Reads data for a trained model.
    pub fn read(&self, path: &Path, expected: Expected) -> Result<Dataset> {
        read(path, &ReadOptions { expect: Some(expected), ..self.options() })
    }

    /// The file of labels, if they are in one.
    pub fn file(&self) -> Option<&Path> {
        self.labels.as_deref().map(Path::new).filter(|path| path.is_file())
    }
}

fn delimiter(text: &str) -> std::result::Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one ASCII character other than a quote, or tab or space"),
    }
}

fn decimal(text: &str) -> std::result::Result<DecimalMark, &'static str> {
    match text {
        "point" | "." => Ok(DecimalMark::Point),
        "comma" | "," => Ok(DecimalMark::Comma),
        _ => Err("give point or comma"),
    }
}

fn header(text: &str) -> std::result::Result<Header, &'static str> {
    match text.parse() {
        Ok(line @ 1..) => Ok(Header::Line(line)),
        _ if text.eq_ignore_ascii_case("none") => Ok(Header::None),
        _ => Err("give a line's number, where the first is 1, or none"),
    }
}

/// Reads data, and passes on what the reader decided.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let data = Dataset::read(path, options)?;
    data.notices().iter().for_each(|notice| console::tell(format!("note: {}: {notice}", path.display())));
    Ok(data)
}

/// Layers' widths: `A,B` or `none`.
#[derive(Clone, Default)]
pub struct Widths(pub Vec<usize>);

impl FromStr for Widths {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let widths = text.split(',').filter(|_| text != "none").map(|width| width.trim().parse());
        widths.collect::<std::result::Result<_, _>>().map(Self).map_err(|_| "give widths such as 400,200, or none")
    }
}

impl fmt::Display for Widths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: Vec<String> = self.0.iter().map(usize::to_string).collect();
        if widths.is_empty() { f.write_str("none") } else { f.write_str(&widths.join(",")) }
    }
}
