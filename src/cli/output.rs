//! Checks outputs before any slow work, and streams results into them.

use std::io::ErrorKind::BrokenPipe;
use std::path::Path;

use elbo::data::{DataError, Form, Schema, TextColumn, Writer, check_output, is_standard_stream};
use elbo::{Gpu, Model, Request};
use serde_json::json;

use crate::arguments::Global;
use crate::failure::{Failure, Result};
use crate::{console, interrupt};

/// Fails if the output cannot be written, or would replace an input.
pub fn check<'a>(output: &Path, inputs: impl IntoIterator<Item = Option<&'a Path>>) -> Result {
    Ok(check_output(output, &inputs.into_iter().flatten().collect::<Vec<_>>())?)
}

/// The same for results, which may go to standard output.
pub fn check_results<'a>(output: &Path, inputs: impl IntoIterator<Item = Option<&'a Path>>) -> Result {
    if is_standard_stream(output) { Ok(()) } else { check(output, inputs) }
}

/// Tells a reader that has left, as `head` does, from other failures to write.
pub fn written(result: std::result::Result<(), impl Into<elbo::Error>>) -> Result {
    result.map_err(|error| match error.into() {
        elbo::Error::Data(error) if matches!(error.kind(), DataError::Write(it) if it.kind() == BrokenPipe) => {
            Failure::Stdout(BrokenPipe.into())
        }
        error => error.into(),
    })
}

/// The one of these endings, such as `.csv or .npy`, that the output has.
pub fn ending(output: &Path, endings: &'static str) -> Result<&'static str> {
    let name = output.to_string_lossy().to_lowercase();
    let unknown = || DataError::InFile { path: output.into(), problem: DataError::UnknownOutput(endings).into() };
    Ok(endings.split(" or ").find(|ending| name.ends_with(ending)).ok_or_else(unknown)?)
}

/// A file or folder for a model's examples or codes.
pub struct Output<'a> {
    path: &'a Path,
    model: &'a Model,
    form: Form,
}

impl<'a> Output<'a> {
    /// Fails if the path's format cannot hold examples of this form.
    pub fn new(path: &'a Path, model: &'a Model, form: Form) -> Result<Self> {
        Writer::create(path, &form, 1)?;
        Ok(Self { path, model, form })
    }

    /// Writes the `count` results of a request, after the carried columns.
    pub fn write(&self, gpu: &Gpu, request: Request, count: usize, carried: &[TextColumn], global: &Global) -> Result {
        // Quitting at once would leave the unfinished file behind.
        interrupt::defer();
        let [black, white] = self.model.shading();
        let is_encoding = matches!(request, Request::Encode(_));
        let schema = if is_encoding { &Schema::default() } else { self.model.schema() };
        let mut writer =
            Writer::with_schema(self.path, &self.form, schema, count)?.carrying(carried).shading(black, white);
        written(self.model.on(gpu).stream(request, |values| {
            interrupt::check()?;
            Ok(writer.push(values)?)
        }))?;
        written(writer.finish())?;
        let thing = if is_encoding { "code" } else { "example" };
        announce(self.path, &console::counted(count, thing), json!({ "examples": count }), global)
    }
}

/// Says that an output is written, and what it holds: in words, or else as these JSON fields.
pub fn announce(output: &Path, contents: &str, mut fields: serde_json::Value, global: &Global) -> Result {
    // Standard output may hold the results themselves.
    if global.json && !is_standard_stream(output) {
        fields["output"] = output.to_string_lossy().into();
        return console::print_json(&fields);
    }
    console::tell(format!("wrote {}: {contents}", output.display()));
    Ok(())
}
