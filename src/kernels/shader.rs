//! A dispatch, and the shader that the templates make of it.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use super::tile::Memory;
use super::{Task, Tensor};
use crate::gpu::{DeviceKind, Profile};

/// Gradients are carried times this, so that small ones survive f16. A power of two costs f32 nothing.
pub(crate) const GRADIENT_SCALE: f32 = 16.0;
pub(crate) const ADAM_BETAS: [f64; 2] = [0.9, 0.999];
/// Workgroups along one axis of a dispatch that every device allows.
const GRID_SIDE: usize = 65_535;

/// The values that change from step to step: `Step` in `shaders/bindings.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct StepUniform {
    pub key: [u32; 2],
    /// The word of the feed at which the batch's (example, label) pairs start.
    pub picks: u32,
    /// Examples in the batch.
    pub live: u32,
    /// The word of the feed at which the examples start.
    pub examples: u32,
    /// Counts steps from 1, to name the first that is not finite.
    pub number: f32,
    pub beta: f32,
    pub gradient_scale: f32,
    pub step_size: f32,
    pub variance_correction: f32,
    pub epsilon: f32,
    pub padding: f32,
}

macro_rules! embed {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../shaders/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build().expect("the delimiters are the defaults"));
    let sources = embed![
        "accessors.wgsl",
        "bindings.wgsl",
        "ceilings.wgsl",
        "dispatch.wgsl",
        "end.wgsl",
        "operands.wgsl",
        "loops/blocks.wgsl",
        "loops/cooperative.wgsl",
        "loops/map.wgsl",
        "loops/registers.wgsl",
        "loops/staged.wgsl",
        "loops/staging.wgsl",
        "loops/sum.wgsl",
        "math/activation.wgsl",
        "math/adam.wgsl",
        "math/common.wgsl",
        "math/examples.wgsl",
        "math/latent.wgsl",
        "math/likelihood.wgsl",
        "math/random.wgsl",
    ];
    for (name, source) in sources {
        templates.add_template(name, source).expect("the embedded templates parse");
    }
    templates
});

fn render(name: &str, context: Value) -> String {
    TEMPLATES.get_template(name).and_then(|template| template.render(context)).expect("the embedded templates render")
}

/// One of the yardsticks in `shaders/ceilings.wgsl`.
pub(crate) fn ceiling_source(kernel: &str, profile: &Profile, sizes: [usize; 3]) -> String {
    let Profile { threads, paired_floats, .. } = *profile;
    render("ceilings.wgsl", context! { kernel, threads, paired_floats, sizes => Serde(sizes), heaps => 1 })
}

/// Tasks that are launched together.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Its tasks.
    pub tasks: Vec<Task>,
    /// Whether each workgroup runs all the tasks in turn on its own rows. Otherwise they are independent.
    pub chained: bool,
    /// Workgroups in all.
    pub groups: usize,
    /// The runs of workgroups among which each task's are dealt.
    hands: usize,
}

impl Dispatch {
    pub(crate) fn independent(mut tasks: Vec<Task>, profile: &Profile) -> Self {
        // The slowest workgroups start first, so that quick ones fill the gaps at the end.
        tasks.sort_by_key(|task| std::cmp::Reverse((task.padded_flops() / task.groups as f64) as u64));
        let mut groups = 0;
        for task in &mut tasks {
            task.first = groups;
            groups += task.groups;
        }
        let hands = if profile.kind == DeviceKind::Software && tasks.len() > 1 { profile.units } else { 1 };
        Self { tasks, chained: false, groups, hands }
    }

    pub(crate) fn chain(tasks: Vec<Task>, groups: usize) -> Self {
        Self { tasks, chained: true, groups, hands: 1 }
    }

    /// The workgroups along x and y.
    pub fn grid(&self) -> [usize; 2] {
        let launched = self.groups.next_multiple_of(self.hands);
        let rows = launched.div_ceil(GRID_SIDE);
        [launched.div_ceil(rows), rows]
    }

    /// The bytes of workgroup memory that it declares.
    pub fn workgroup_bytes(&self) -> usize {
        self.memory().bytes()
    }

    /// Its tasks' names.
    pub fn name(&self) -> String {
        let names: Vec<_> = self.tasks.iter().map(|task| task.name.as_str()).collect();
        names.join(if self.chained { " > " } else { " | " })
    }

    fn memory(&self) -> Memory {
        let most = |of: fn(&Memory) -> usize| self.tasks.iter().map(|task| of(&task.memory)).max().unwrap_or(0);
        Memory { scratch: most(|it| it.scratch), halves: most(|it| it.halves), sums: most(|it| it.sums) }
    }

    pub(crate) fn source(&self, profile: &Profile, heaps: usize, status: Tensor) -> String {
        let memory = self.memory();
        let context = context! {
            threads => profile.threads,
            software => profile.kind == DeviceKind::Software,
            paired_floats => profile.paired_floats,
            heaps,
            status => Serde(status),
            tasks => Serde(&self.tasks),
            chained => self.chained,
            groups => self.groups,
            hands => self.hands,
            grid => Serde(self.grid()),
            scratch => memory.scratch,
            cooperative => Serde((memory.halves > 0).then_some(memory)),
            gradient_scale => GRADIENT_SCALE,
            betas => Serde(ADAM_BETAS),
        };
        render("dispatch.wgsl", context)
    }
}
