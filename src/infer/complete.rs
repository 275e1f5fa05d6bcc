//! Completes a table's rows with its completion network, a variable at a time.

use rayon::prelude::*;

use super::Inference;
use super::passes::finite;
use crate::exec::{Feed, Step, noise_key};
use crate::model::{Completion, Marginal, Pass, Result, Subject};

/// How a cell gets its value.
#[derive(Clone, Copy)]
pub(super) enum Method {
    /// The best single guess.
    Estimate,
    /// A draw, which depends on the seed and on the row's number.
    Draw { seed: u64, first_row: usize, temperature: f64, with_gaps: bool },
}

impl Inference<'_> {
    /// Fills those gaps of these rows that are wanted, given a row's place and a column.
    pub(super) fn complete(
        &mut self,
        completion: &Completion,
        rows: &mut [f64],
        classes: Option<&[u32]>,
        method: Method,
        is_wanted: impl Fn(usize, usize) -> bool,
    ) -> Result<()> {
        let (schema, features, variables) = (self.model.schema(), self.model.form().features(), &completion.variables);
        let (count, width) = (rows.len() / features, variables.len());
        let with_gaps = matches!(method, Method::Draw { with_gaps: true, .. });
        let (mut values, mut cells) = (vec![0.0; count * width], vec![0.0; count * width]);
        let each = values.par_chunks_mut(width).zip(cells.par_chunks_mut(width)).zip(rows.par_chunks(features));
        each.enumerate().for_each(|(place, ((values, cells), row))| {
            for ((value, cell), variable) in values.iter_mut().zip(cells).zip(variables) {
                *value = match variable.of {
                    // A cell that is to be filled is like those that were present in training.
                    Subject::Gap(column) => {
                        if with_gaps && row[column].is_nan() {
                            f64::NAN
                        } else {
                            0.0
                        }
                    }
                    subject => subject.value(schema, |column| row[column], classes.map(|it| it[place])),
                };
                *cell = variable.marginal.encode(*value);
            }
        });

        for (index, variable) in variables.iter().enumerate() {
            let is_open = |&place: &usize| {
                let is_needed = |it| is_wanted(place, it);
                values[place * width + index].is_nan() && variable.of.column().map_or(with_gaps, is_needed)
            };
            let open = Vec::from_iter((0..count).filter(is_open).map(|place| place as u32));
            let (outputs, predicted) = self.predict(completion, index, &cells, &open)?;
            let dependency = completion.dependencies.iter().find(|it| it.dependent == index);
            let chosen = open.par_iter().zip(predicted.par_chunks(outputs)).map(|(&place, outputs)| {
                let settled = dependency.and_then(|it| it.level(&values[place as usize * width..]));
                let value =
                    settled.unwrap_or_else(|| method.choose(&variable.marginal, outputs, index, place as usize));
                (value, variable.marginal.encode(value))
            });
            let chosen: Vec<(f64, f32)> = chosen.collect();
            // Later cells should agree with a draw or a level. A mean would pass for more than is known.
            let is_shown =
                matches!(method, Method::Draw { .. }) || matches!(variable.marginal, Marginal::Levels { .. });
            let gaps = completion.gap_variables(schema, variable.of);
            for (&place, (value, cell)) in open.iter().zip(chosen) {
                let first = place as usize * width;
                values[first + index] = value;
                if is_shown && !gaps.iter().any(|gap| values[first + gap] == 1.0) {
                    cells[first + index] = cell;
                }
            }
        }
        rows.par_chunks_mut(features).zip(values.par_chunks(width)).enumerate().for_each(|(place, (row, values))| {
            let is_emptied = |&(index, &(column, share)): &(usize, &(usize, f64))| {
                with_gaps && row[column].is_nan() && method.uniforms(width + index, place)[0] < share
            };
            let emptied =
                Vec::from_iter(completion.random_gaps.iter().enumerate().filter(is_emptied).map(|(_, it)| it.0));
            completion.write_row(schema, values, &emptied, row);
        });
        Ok(())
    }

    /// The outputs for one variable in some of the rows, and how many each row has.
    fn predict(
        &mut self,
        completion: &Completion,
        variable: usize,
        cells: &[f32],
        rows: &[u32],
    ) -> Result<(usize, Vec<f32>)> {
        if rows.is_empty() {
            return Ok((1, vec![]));
        }
        let (outputs, last_layer) = completion.last_layer(&self.model.weights, variable);
        let (program, values) = self.program(Pass::Predict { outputs }, false)?;
        program.update(&last_layer)?;
        let (mut feed, mut all) = (Feed::with_total(program, cells, None, Some(rows.len()))?, Vec::new());
        let steps = rows.chunks(program.plan().graph.batch).map(|batch| Step::new(batch, 1));
        program.run_with_outputs(&mut feed, steps, |received| {
            finite(values.name(received).decoded).map(|it| all.extend(it))
        })?;
        Ok((outputs, all))
    }
}

impl Method {
    fn choose(self, marginal: &Marginal, outputs: &[f32], variable: usize, place: usize) -> f64 {
        match self {
            Self::Estimate => marginal.estimate(outputs),
            Self::Draw { temperature, .. } => marginal.draw(outputs, temperature, self.uniforms(variable, place)),
        }
    }

    fn uniforms(self, variable: usize, place: usize) -> [f64; 2] {
        let Self::Draw { seed, first_row, .. } = self else { return [0.5; 2] };
        let bits = noise_key(noise_key(seed, variable as u64), (first_row + place) as u64);
        [bits >> 32, bits].map(|bits| (f64::from(bits as u32) + 0.5) / 2f64.powi(32))
    }
}
