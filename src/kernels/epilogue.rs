//! The pointwise ops after a main loop, and the WGSL statements that run them.

use minijinja::context;

use super::template::{Code, Sizes, render};
use super::{Lanes, Noise, Pointwise, Storage, Tensor};

/// Where a stage gets an argument.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Input {
    /// An earlier stage.
    Local(usize),
    /// One of the epilogue's fetches.
    Fetched(usize),
    /// The objective's gradient by one of its terms, times beta or not.
    Seed(bool),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    /// None stands for the main loop's result.
    pub op: Option<Pointwise>,
    pub inputs: Vec<Input>,
    /// Set where the result has padding to zero.
    pub lanes: Option<Lanes>,
    pub stores: Vec<Tensor>,
    pub updates: Vec<Tensor>,
}

/// Stages that all have one shape.
#[derive(Clone, Debug)]
pub(crate) struct Epilogue {
    pub rows: usize,
    pub width: usize,
    /// None where the rows are not a batch's.
    pub rows_an_example: Option<usize>,
    pub fetches: Vec<Tensor>,
    pub stages: Vec<Stage>,
}

impl Epilogue {
    pub(super) fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.fetches.iter().chain(self.stages.iter().flat_map(|stage| stage.stores.iter().chain(&stage.updates)))
    }

    /// `channels` is the range of the cells' `channel`. `generic` code is the same for all sizes.
    pub(super) fn code(&self, channels: usize, status: Tensor, generic: bool) -> Code {
        let mut writer = Writer { epilogue: self, channels, status, generic, tensors: vec![], sizes: Sizes::new() };
        let fetches: Vec<_> = self.fetches.iter().map(|tensor| tensor.load(&writer.address(tensor))).collect();
        let live = self.rows_an_example.map_or("true".into(), |rows| format!("cell.row < now.live * {rows}u"));
        let mut statements = vec![format!("let live = {live};")];
        for (index, stage) in self.stages.iter().enumerate() {
            statements.extend(writer.statements(stage, &format!("v{index}")));
        }
        Code { text: render("epilogue.wgsl", context! { fetches, statements }), sizes: writer.sizes }
    }
}

struct Writer<'a> {
    epilogue: &'a Epilogue,
    channels: usize,
    status: Tensor,
    generic: bool,
    /// Those whose sizes have names so far.
    tensors: Vec<Tensor>,
    sizes: Sizes,
}

impl Writer<'_> {
    fn size(&mut self, name: String, size: usize) -> String {
        let text = format!("size.{name}");
        self.sizes.insert(name, size);
        text
    }

    /// The address of the cell. A smaller tensor repeats, along the rows in turn and down the rows in runs.
    fn address(&mut self, tensor: &Tensor) -> String {
        let Epilogue { rows, width, .. } = *self.epilogue;
        let id = index_or_push(&mut self.tensors, *tensor);
        let mut terms = vec![self.size(format!("offset{id}"), tensor.offset)];
        let in_order = tensor.gap == 0 && !matches!(tensor.storage, Storage::Workgroup(_));
        if (tensor.rows, tensor.width) == (rows, width) && in_order && !self.generic {
            return format!("{} + cell.index", terms[0]);
        }
        if tensor.rows > 1 {
            let row =
                if tensor.rows == rows { "cell.row".into() } else { format!("cell.row / {}u", rows / tensor.rows) };
            terms.push(format!("{} * {}", tensor.stored_row(&row), self.size(format!("pitch{id}"), tensor.pitch())));
        }
        if tensor.width == width {
            terms.push("cell.column".into());
        } else if tensor.width > 1 {
            let column = if self.channels.is_multiple_of(tensor.width) { "channel" } else { "column" };
            terms.push(format!("cell.{column} % {}u", tensor.width));
        }
        terms.join(" + ")
    }

    fn statements(&mut self, stage: &Stage, name: &str) -> Vec<String> {
        let value = stage.op.map_or("sum".into(), |op| self.call(op, &stage.inputs));
        let mut statements = vec![format!("let {name} = {};", self.masked(stage, value))];
        let parts: &[&str] = if stage.updates.len() > 1 { &[".weight", ".mean", ".variance"] } else { &[""] };
        for (tensor, part) in stage.updates.iter().zip(parts).chain(stage.stores.iter().zip(std::iter::repeat(&""))) {
            statements.push(tensor.store(&self.address(tensor), &format!("{name}{part}")));
        }
        if stage.op == Some(Pointwise::Accumulate) {
            // Every thread that gets here in one step writes the same number, so the race is harmless.
            let (status, at) = (self.status, format!("{}u", self.status.offset));
            let (first, note) = (status.load(&at), status.store(&at, "vec4f(now.number)"));
            statements.push(format!("if !all(finite({name})) && {first}.x == 0.0 {{ {note} }}"));
        }
        statements
    }

    /// Zeroes a value's padding. Generic code does so whether or not there is any.
    fn masked(&mut self, stage: &Stage, value: String) -> String {
        let (width, generic) = (self.epilogue.width, self.generic);
        let lanes_of = |stage: &Stage| {
            let might_pad = generic && stage.op.is_some_and(Pointwise::dirties_padding);
            stage.lanes.or(might_pad.then_some(Lanes::all(width)))
        };
        let Some(lanes @ Lanes { period, used, step }) = lanes_of(stage) else { return value };
        let first = self.epilogue.stages.iter().take_while(|other| lanes_of(other) != Some(lanes)).count();
        let column = if period == width { "cell.column".into() } else { format!("cell.index % {period}u") };
        format!(
            "select(vec4f(), {value}, features_among({column}, {}, {step}u))",
            self.size(format!("used{first}"), used)
        )
    }

    fn call(&mut self, op: Pointwise, inputs: &[Input]) -> String {
        let argument = |input: &Input| match input {
            Input::Local(stage) => format!("v{stage}"),
            Input::Fetched(fetch) => format!("fetched[{fetch}]"),
            Input::Seed(beta) => format!("seed(live, {})", if *beta { "now.beta" } else { "1.0" }),
        };
        let mut arguments: Vec<String> = inputs.iter().map(argument).collect();
        match op {
            Pointwise::Examples { features, bytes } => {
                let table = arguments.pop().map(|features| format!("vec4u({features})"));
                let aligned = bytes && table.is_none() && features.is_multiple_of(4);
                let sources = table.unwrap_or("cell.column * 4u + LANES".into());
                arguments = vec!["cell.row".into(), self.size("features".into(), features), sources];
                arguments.extend(bytes.then(|| aligned.to_string()));
            }
            Pointwise::Labels => arguments.push("cell.row, cell.column".into()),
            Pointwise::Binarize { noise } => arguments.push(self.random_bits(noise, "vec2u(now.key.x, 0u)")),
            Pointwise::Draw { noise }
            | Pointwise::DrawGradient { noise }
            | Pointwise::LogRatio { noise }
            | Pointwise::LogRatioGradient { noise } => arguments.push(self.random_bits(noise, "now.key")),
            Pointwise::KlGradient { free_bits: constant } | Pointwise::Adam { floor: constant } => {
                arguments.push(format!("{constant:?}"));
            }
            Pointwise::Accumulate => arguments.push("live".into()),
            _ => {}
        }
        format!("{}({})", op.function(), arguments.join(", "))
    }

    fn random_bits(&mut self, noise: Noise, key: &str) -> String {
        let index = match self.epilogue.rows_an_example.filter(|_| noise.shared) {
            Some(rows) => {
                format!("cell.row % {rows}u * {} + cell.column", self.size("width".into(), self.epilogue.width))
            }
            None => "cell.index".into(),
        };
        format!("random_bits({index}, {}u, {key})", noise.stream)
    }
}

/// The index of `item` in `list`, to which it is added if it is new.
pub(crate) fn index_or_push<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
