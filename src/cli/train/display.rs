//! What a run shows as it goes: its settings, a progress bar, and a line an epoch.

use std::time::{Duration, Instant};

use elbo::{Epoch, Model, ModelKind, Progress, Recipe};
use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::console::{self, counted, number};
use crate::failure::Result;
use crate::info;

/// So many epochs always get a line. After them, lines come at least [`LINE_GAP`] apart.
const FIRST_LINES: usize = 10;
const LINE_GAP: Duration = Duration::from_secs(1);

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    figures: Epoch,
    seconds: f64,
}

pub struct Display {
    json: bool,
    examples: usize,
    bar: ProgressBar,
    /// Once the run has started.
    recipe: Option<Recipe>,
    start: Instant,
    /// When the first steps that count towards the rate were queued, and how many examples of the whole run were done by then.
    first_steps: Option<(Instant, usize)>,
    lines: usize,
    last_line: Instant,
    held_back: Option<Line>,
}

impl Display {
    /// For a run on so many examples, held-out ones included.
    pub fn new(json: bool, examples: usize) -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:24} {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let last_line = Instant::now();
        Self {
            json,
            examples,
            bar,
            recipe: None,
            start: last_line,
            first_steps: None,
            lines: 0,
            last_line,
            held_back: None,
        }
    }

    pub fn show(&mut self, progress: Progress) -> Result {
        match progress {
            Progress::Started(model) => self.introduce(model),
            Progress::Steps { epoch, done, examples } => self.advance(epoch, done, examples),
            Progress::Epoch { figures, seconds } => {
                if self.lines == 0 {
                    // Some drivers compile during the first steps, which says nothing of the later ones.
                    self.first_steps = None;
                }
                self.held_back = Some(Line { figures, seconds });
                if self.json || self.lines < FIRST_LINES || self.last_line.elapsed() >= LINE_GAP {
                    self.print_line()?;
                }
            }
        }
        Ok(())
    }

    /// Tells the user something from any thread, above the bar.
    pub fn teller(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let bar = self.bar.downgrade();
        move |text| bar.upgrade().unwrap_or_else(ProgressBar::hidden).suspend(|| console::tell(text))
    }

    /// Makes sure that the last epoch has its line.
    pub fn finish(mut self) -> Result {
        self.print_line()
    }

    fn introduce(&mut self, model: &Model) {
        self.recipe = Some(model.recipe().clone());
        console::tell(format!("data: {}, {}", counted(self.examples, "example"), info::example(model)));
        console::tell(format!("model: {}", info::architecture(model)));
        if model.architecture().model != ModelKind::Pca {
            let Recipe { epochs, steps, minutes, .. } = *model.recipe();
            let lengths = [
                epochs.map(|epochs| counted(epochs, "epoch")),
                steps.map(|steps| counted(steps as usize, "step")),
                minutes.map(|minutes| format!("{minutes} min")),
            ];
            let length = Vec::from_iter(lengths.into_iter().flatten()).join(" or ");
            console::tell(format!("training: {length}, {}", info::recipe(model)));
        }
    }

    /// The bar spans the whole run.
    fn advance(&mut self, epoch: usize, done: usize, examples: usize) {
        let Some(Recipe { epochs, steps, minutes, batch_size, .. }) = self.recipe else { return };
        let in_all = (epoch - 1) * examples + done;
        let (since, before) = *self.first_steps.get_or_insert((Instant::now(), in_all));
        let rate = (in_all - before) as f64 / since.elapsed().as_secs_f64();
        let by_steps = steps.map(|steps| steps as f64 / examples.div_ceil(batch_size) as f64);
        let last_epoch = epochs.map(|epochs| epochs as f64).into_iter().chain(by_steps).reduce(f64::min);
        let by_time = minutes.map(|minutes| rate * (60.0 * minutes - self.start.elapsed().as_secs_f64()));
        let by_length = last_epoch.map(|last| last * examples as f64 - in_all as f64);
        let left = by_length.into_iter().chain(by_time).reduce(f64::min).unwrap_or(0.0).max(0.0);
        self.bar
            .set_prefix(format!("epoch {epoch}{}", last_epoch.map_or(String::new(), |it| format!("/{}", it.ceil()))));
        self.bar.update(|bar| {
            bar.set_len((in_all as f64 + left) as u64);
            bar.set_pos(in_all as u64);
        });
        if let Ok(left) = Duration::try_from_secs_f64(left / rate) {
            let (rate, left) = (HumanCount(rate as u64), HumanDuration(left.min(Duration::from_secs(u32::MAX.into()))));
            self.bar.set_message(format!("{rate} examples/s, {left:#} left"));
        }
    }

    fn print_line(&mut self) -> Result {
        let Some(line) = self.held_back.take() else { return Ok(()) };
        (self.lines, self.last_line) = (self.lines + 1, Instant::now());
        let print = || if self.json { console::print_json(&line) } else { console::print(line.text()) };
        match self.bar.suspend(print) {
            // The result is the model, so training goes on with no reader.
            Err(failure) if failure.is_closed_stdout() => Ok(()),
            printed => printed,
        }
    }
}

impl Line {
    fn text(&self) -> String {
        let Epoch { epoch, loss, reconstruction, kl, validation_loss } = self.figures;
        let mut text = format!("epoch {epoch:<3} loss {}", number(loss));
        if kl != 0.0 {
            text += &format!("  reconstruction {}  kl {}", number(reconstruction), number(kl));
        }
        text.extend(validation_loss.map(|loss| format!("  validation {}", number(loss))));
        format!("{text}  {:.2} s", self.seconds)
    }
}
