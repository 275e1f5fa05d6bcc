//! A table's rows with their gaps filled, and every other cell as it is.

use super::Inference;
use super::complete::Method;
use super::passes::all_of;
use crate::data::{Dataset, Form, block_rows};
use crate::model::{Error, Result, require};

impl Inference<'_> {
    pub(super) fn stream_filled(
        &mut self,
        data: &Dataset,
        seed: Option<u64>,
        mut receive: impl FnMut(&[f64]) -> Result<()>,
    ) -> Result<()> {
        let (model, schema) = (self.model, self.model.schema());
        if !matches!(model.form(), Form::Table { .. }) {
            return Err(Error::OtherForm {
                expected: model.form().to_string(),
                found: "to be filled as a table".into(),
            });
        }
        self.check_unclipped(data)?;
        let can_draw = seed.is_none() || model.card.completion.is_some();
        require(can_draw, "draws", "needs a model that was trained with option `likelihood=mixed`")?;
        let (classes, features) = (model.classes_of(data)?, model.form().features());
        for block in all_of(data).chunks(block_rows(features)) {
            let (first_row, mut rows) = (block[0] as usize, data.examples(block));
            if let Some(completion) = &model.card.completion {
                let draw = |seed| Method::Draw { seed, first_row, temperature: 1.0, with_gaps: false };
                let is_wanted = |_, column| schema.is_own(column) || schema.is_part_of_time(column);
                let classes = classes.as_ref().map(|it| &it[first_row..]);
                self.complete(completion, &mut rows, classes, seed.map_or(Method::Estimate, draw), is_wanted)?;
            } else {
                let open =
                    block.iter().copied().filter(|&row| data.stored_row(row as usize).iter().any(|it| it.is_nan()));
                let open = Vec::from_iter(open);
                let completed = self.completed(data, &open, None, &|| false)?;
                for (place, &row) in open.iter().enumerate() {
                    let cells = rows[(row as usize - first_row) * features..][..features].iter_mut().enumerate();
                    for (column, cell) in cells.filter(|(_, cell)| cell.is_nan()) {
                        *cell = model.scaler.possible(column, completed.cell(place, column));
                    }
                }
            }
            receive(&rows)?;
        }
        Ok(())
    }
}
