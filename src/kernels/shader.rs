//! Makes whole shaders of tasks' code.

use std::collections::BTreeSet;

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::template::{Code, Sizes, sizes};
use super::{ADAM_BETAS, Dispatch, Storage, Tensor, index_or_push};
use crate::gpu::Profile;

/// One of the baselines in `shaders/ceilings.wgsl`, with the values that it needs.
#[cfg(feature = "models")]
pub(crate) fn roofline_source(profile: &Profile, values: Value) -> String {
    let Profile { threads, paired_floats, .. } = *profile;
    let context = context! { THREADS => threads, paired_floats, arenas => vec![Storage::F32.element()], ..values };
    Code::render(&["ceilings.wgsl"], &context, Sizes::new()).with_constants(&context).text
}

/// What all of a plan's shaders are written for.
pub(crate) struct Codegen<'a> {
    pub profile: &'a Profile,
    /// What each arena holds.
    pub arenas: Vec<Storage>,
    /// Records the first step whose totals were not finite.
    pub status: Tensor,
}

impl Codegen<'_> {
    /// A shader for one dispatch, with all sizes written in.
    pub fn specialised(&self, dispatch: &Dispatch) -> String {
        let code = dispatch.tasks.iter().enumerate().map(|(id, task)| {
            let epilogue = task.epilogue.code(task.pixel_vec4s(), self.status, false);
            epilogue.followed_by(task.main_loop(self.profile, false)).suffixed(&id.to_string(), &[]).specialised()
        });
        let only_launch = (!dispatch.takes_arguments()).then(|| dispatch.arguments(&dispatch.launches[0]));
        let context = context! {
            functions => Vec::from_iter(code).join("\n"),
            tasks => Serde(dispatch.spans()),
            chained => dispatch.chained,
            only_launch => Serde(only_launch),
        };
        self.render("dispatch.wgsl", dispatch, context)
    }

    /// One shader for all these dispatches, and for each the table of its tasks' sizes.
    pub fn interpreter(&self, dispatches: &[Dispatch]) -> (String, Vec<Vec<u32>>) {
        let (mut loops, mut epilogues) = (Vec::new(), Vec::new());
        let mut epilogues_of_loops: Vec<BTreeSet<usize>> = Vec::new();
        let mut tables: Vec<Vec<Sizes>> = Vec::new();
        for dispatch in dispatches {
            let rows = dispatch.tasks.iter().zip(dispatch.spans()).map(|(task, span)| {
                let (main, end) =
                    (task.main_loop(self.profile, true), task.epilogue.code(task.pixel_vec4s(), self.status, true));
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
        let suffixed = |text: String, suffix: String| {
            Code { text, ..Code::default() }.suffixed(&suffix, &["fetch", "run_epilogue"]).text
        };
        let loops = loops.into_iter().enumerate().map(|(id, text)| suffixed(text, id.to_string()));
        let epilogues = epilogues.into_iter().enumerate().map(|(id, text)| suffixed(text, format!("e{id}")));
        let context = context! {
            MOST_TASKS => most_tasks,
            functions => Vec::from_iter(epilogues.chain(loops)).join("\n"),
            epilogues_of_loops => Serde(epilogues_of_loops),
            fields => Serde(&fields),
        };
        (self.render("interpreter.wgsl", &dispatches[0], context), tables.iter().map(words).collect())
    }

    fn render(&self, template: &str, dispatch: &Dispatch, values: Value) -> String {
        let Profile { threads, paired_floats, lazy_descriptors, vec4_f16_loads, .. } = *self.profile;
        let (memory, uses_f16) = (dispatch.memory, self.arenas.contains(&Storage::F16));
        let context = context! {
            THREADS => threads,
            SCRATCH_LENGTH => memory.scratch,
            ACTIVATIONS_LENGTH => memory.activations,
            F16_TILES_LENGTH => memory.f16_tiles * if vec4_f16_loads { 1 } else { 4 },
            SUMS_LENGTH => memory.sums,
            ADAM_BETA1 => ADAM_BETAS[0],
            ADAM_BETA2 => ADAM_BETAS[1],
            f16_element => if vec4_f16_loads { "vec4<f16>" } else { "f16" },
            arenas => Vec::from_iter(self.arenas.iter().map(|storage| storage.element())),
            uses_f16,
            paired_floats,
            lazy_descriptors,
            ..values
        };
        let extensions = [("enable f16;\n", uses_f16), ("enable wgpu_cooperative_matrix;\n", memory.f16_tiles > 0)];
        let extensions: String = extensions.into_iter().filter_map(|(line, used)| used.then_some(line)).collect();
        extensions + &Code::render(&[template], &context, Sizes::new()).with_constants(&context).text
    }
}
