//! Makes whole shaders of tasks' code.

use std::collections::BTreeSet;

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::template::{Sizes, render, sizes, suffixed};
use super::{ADAM_BETAS, Dispatch, GRADIENT_SCALE, Tensor, index_or_push};
use crate::gpu::Profile;

/// One of the yardsticks in `shaders/ceilings.wgsl`.
pub(crate) fn ceiling_source(kernel: &str, profile: &Profile, sizes: [usize; 3]) -> String {
    let Profile { threads, paired_floats, .. } = *profile;
    let (sizes, f16_arenas) = (Serde(sizes), Serde([false]));
    render("ceilings.wgsl", context! { kernel, threads, paired_floats, sizes, f16_arenas })
}

/// What all of a plan's shaders are written for.
pub(crate) struct Target<'a> {
    pub profile: &'a Profile,
    /// For each arena, whether it holds f16.
    pub f16_arenas: Vec<bool>,
    pub status: Tensor,
}

impl Target<'_> {
    /// A shader for one dispatch, with all sizes written in.
    pub fn specialised(&self, dispatch: &Dispatch) -> String {
        let code = dispatch.tasks.iter().enumerate().flat_map(|(id, task)| {
            let parts = [task.epilogue.code(task.channels(), self.status, false), task.main_loop(self.profile, false)];
            parts.map(|code| suffixed(&code.specialised(), id))
        });
        let only_launch = if let [only] = &dispatch.launches[..] { Some(dispatch.arguments(only)) } else { None };
        let context = context! {
            functions => Vec::from_iter(code),
            tasks => Serde(dispatch.spans()),
            chained => dispatch.chained,
            only_launch => Serde(only_launch),
            ..self.context(dispatch)
        };
        render("dispatch.wgsl", context)
    }

    /// One shader for all these dispatches, and for each the table of its tasks' sizes.
    pub fn interpreter(&self, dispatches: &[Dispatch]) -> (String, Vec<Vec<u32>>) {
        let (mut loops, mut epilogues) = (Vec::new(), Vec::new());
        let mut epilogues_of_loops: Vec<BTreeSet<usize>> = Vec::new();
        let mut tables: Vec<Vec<Sizes>> = Vec::new();
        for dispatch in dispatches {
            let rows = dispatch.tasks.iter().zip(dispatch.spans()).map(|(task, span)| {
                let (main, end) =
                    (task.main_loop(self.profile, true), task.epilogue.code(task.channels(), self.status, true));
                let (main_loop, epilogue) =
                    (index_or_push(&mut loops, main.text), index_or_push(&mut epilogues, end.text));
                epilogues_of_loops.resize_with(loops.len(), BTreeSet::new);
                epilogues_of_loops[main_loop].insert(epilogue);
                let mut row = sizes([("main_loop", main_loop), ("epilogue", epilogue)]);
                row.extend(sizes([("first", span.first), ("groups", span.groups), ("repeats", span.repeats)]));
                row.into_iter().chain(main.sizes).chain(end.sizes).collect()
            });
            tables.push(rows.collect());
        }
        let fields: BTreeSet<&String> = tables.iter().flatten().flat_map(Sizes::keys).collect();
        let most_tasks = tables.iter().map(Vec::len).max().unwrap_or(0);
        let words = |table: &Vec<Sizes>| {
            let stride = fields.len().next_multiple_of(4);
            let mut words = vec![0; most_tasks * stride];
            for (row, words) in table.iter().zip(words.chunks_mut(stride)) {
                words
                    .iter_mut()
                    .zip(&fields)
                    .for_each(|(word, &field)| *word = row.get(field).map_or(0, |&it| it as u32));
            }
            words
        };
        let loops = loops.iter().enumerate().map(|(id, text)| suffixed(text, id));
        let epilogues = epilogues.iter().enumerate().map(|(id, text)| suffixed(text, format!("e{id}")));
        let context = context! {
            functions => Vec::from_iter(epilogues.chain(loops)),
            epilogues_of_loops => Serde(epilogues_of_loops),
            fields => Serde(&fields),
            most_tasks,
            ..self.context(&dispatches[0])
        };
        (render("interpreter.wgsl", context), tables.iter().map(words).collect())
    }

    fn context(&self, dispatch: &Dispatch) -> Value {
        let Profile { threads, paired_floats, lazy_descriptors, halves_in_fours, .. } = *self.profile;
        context! {
            threads,
            paired_floats,
            lazy_descriptors,
            halves_in_fours,
            f16_arenas => Serde(&self.f16_arenas),
            memory => Serde(dispatch.memory),
            gradient_scale => GRADIENT_SCALE,
            betas => Serde(ADAM_BETAS),
        }
    }
}
