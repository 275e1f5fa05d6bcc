//! The pointwise ops after a main loop, and the WGSL statements that run them.

use minijinja::context;

use super::template::{Code, Sizes};
use super::{Formula, LOSS_SCALE, Lanes, Nhwc, Noise, Pointwise, Storage, Tensor};

/// Where an op gets an argument.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Input {
    /// An earlier op.
    Local(usize),
    /// One of the epilogue's fetches.
    Fetched(usize),
    /// The source of a gather, which loads for itself.
    Gathered(Tensor),
    Constant(f32),
    /// The objective's gradient with respect to one of its terms, times beta or not.
    GradOutput {
        beta: bool,
    },
}

/// A tensor of which each destination loads one vec4. A smaller one is broadcast: each row and pixel repeats in a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fetch {
    pub tensor: Tensor,
    /// Its own extent and that of the output, if it is broadcast from several pixels to more.
    pub broadcast: Option<[Nhwc; 2]>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FusedOp {
    /// None stands for the main loop's result.
    pub op: Option<Pointwise>,
    pub inputs: Vec<Input>,
    /// Set where the result has padding to zero.
    pub lanes: Option<Lanes>,
    pub stores: Vec<Tensor>,
}

/// Ops that all have one shape.
#[derive(Clone, Debug)]
pub(crate) struct Epilogue {
    pub rows: usize,
    pub width: usize,
    /// None where the rows are not a batch's.
    pub rows_an_example: Option<usize>,
    pub fetches: Vec<Fetch>,
    pub ops: Vec<FusedOp>,
}

impl Epilogue {
    pub(super) fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        let inputs = self.ops.iter().flat_map(|fused| &fused.inputs);
        let gathered = inputs.filter_map(|input| if let Input::Gathered(tensor) = input { Some(tensor) } else { None });
        let stores = self.ops.iter().flat_map(|fused| &fused.stores);
        self.fetches.iter().map(|fetch| &fetch.tensor).chain(gathered).chain(stores)
    }

    /// A destination's `channel` is below `pixel_vec4s`. `generic` code is the same for all sizes.
    pub(super) fn code(&self, pixel_vec4s: usize, status: Tensor, generic: bool) -> Code {
        let mut writer = Writer { epilogue: self, pixel_vec4s, status, generic, tensors: vec![], sizes: Sizes::new() };
        let loads: Vec<_> =
            self.fetches.iter().map(|it| it.tensor.load(&writer.address(it.tensor, it.broadcast))).collect();
        let in_batch = self.rows_an_example.map(|rows| format!("dst.row < uniforms.batch_size * {rows}u"));
        let mut statements = vec![format!("let in_batch = {};", in_batch.as_deref().unwrap_or("true"))];
        for (index, fused) in self.ops.iter().enumerate() {
            statements.extend(writer.statements(fused, &format!("v{index}")));
        }
        let context = context! { FETCHES => loads.len().max(1), loads, statements };
        Code::render(&["epilogue.wgsl"], &context, writer.sizes).with_constants(&context)
    }
}

struct Writer<'a> {
    epilogue: &'a Epilogue,
    pixel_vec4s: usize,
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

    fn offset(&mut self, tensor: Tensor) -> String {
        let id = index_or_push(&mut self.tensors, tensor);
        self.size(format!("offset{id}"), tensor.offset)
    }

    /// The address of the tensor's row that belongs to the destination.
    fn row_address(&mut self, tensor: Tensor) -> String {
        let (offset, id, rows) = (self.offset(tensor), index_or_push(&mut self.tensors, tensor), self.epilogue.rows);
        if tensor.rows == 1 {
            return offset;
        }
        let row = if tensor.rows == rows { "dst.row".into() } else { format!("dst.row / {}u", rows / tensor.rows) };
        format!("{offset} + {} * {}", tensor.stored_row(&row), self.size(format!("pitch{id}"), tensor.pitch()))
    }

    fn address(&mut self, tensor: Tensor, broadcast: Option<[Nhwc; 2]>) -> String {
        let Epilogue { rows, width, .. } = *self.epilogue;
        let in_order = tensor.gap == 0 && !matches!(tensor.storage, Storage::Workgroup(_));
        if (tensor.rows, tensor.width) == (rows, width) && in_order && !self.generic {
            return format!("{} + dst.index", self.offset(tensor));
        }
        let row = self.row_address(tensor);
        match broadcast {
            Some([from, to]) => {
                let y = format!("dst.column / {}u", to.channel_vec4s * to.width * (to.height / from.height));
                let x = format!("dst.column / {}u % {}u", to.channel_vec4s * (to.width / from.width), from.width);
                format!(
                    "{row} + ({y} * {}u + {x}) * {channel_vec4s}u + dst.column % {channel_vec4s}u",
                    from.width,
                    channel_vec4s = from.channel_vec4s
                )
            }
            None if tensor.width == width => format!("{row} + dst.column"),
            None if tensor.width == 1 => row,
            None if self.pixel_vec4s.is_multiple_of(tensor.width) => format!("{row} + dst.channel % {}u", tensor.width),
            None => format!("{row} + dst.column % {}u", tensor.width),
        }
    }

    fn statements(&mut self, fused: &FusedOp, name: &str) -> Vec<String> {
        let value = fused.op.map_or("sum".into(), |op| self.call(op, &fused.inputs));
        let mut statements = vec![format!("let {name} = {};", self.masked(fused.lanes, value))];
        statements.extend(fused.stores.iter().map(|&tensor| tensor.store(&self.address(tensor, None), name)));
        if fused.op == Some(Pointwise::Accumulate) {
            // Every thread that gets here in one step writes the same number, so the race is harmless.
            let (status, at) = (self.status, self.offset(self.status));
            let (first, note) = (status.load(&at), status.store(&at, "vec4f(uniforms.steps_since_readback)"));
            statements.push(format!("if !all(finite({name})) && {first}.x == 0.0 {{ {note} }}"));
        }
        statements
    }

    /// Zeroes a value's padding.
    fn masked(&mut self, lanes: Option<Lanes>, value: String) -> String {
        let Some(Lanes { period, used, step }) = lanes else { return value };
        let first = self.epilogue.ops.iter().take_while(|other| other.lanes != lanes).count();
        let column = if period == self.epilogue.width { "dst.column".into() } else { format!("dst.index % {period}u") };
        let used = self.size(format!("used{first}"), used);
        format!("select(vec4f(), {value}, lanes_in_use({column}, {used}, {step}u))")
    }

    fn argument(&mut self, input: &Input) -> Option<String> {
        Some(match input {
            Input::Local(fused) => format!("v{fused}"),
            Input::Fetched(fetch) => format!("fetched[{fetch}]"),
            Input::Gathered(_) => return None,
            Input::Constant(value) if self.generic => {
                let name = format!("constant{}", self.sizes.keys().filter(|it| it.starts_with("constant")).count());
                format!("literal(bitcast<f32>({}))", self.size(name, value.to_bits() as usize))
            }
            Input::Constant(value) => format!("literal({value:?})"),
            Input::GradOutput { beta } => {
                format!("mask_rows(vec4f({LOSS_SCALE:?}{}), in_batch)", if *beta { " * uniforms.beta" } else { "" })
            }
        })
    }

    fn call(&mut self, op: Pointwise, inputs: &[Input]) -> String {
        let mut arguments: Vec<String> = inputs.iter().filter_map(|input| self.argument(input)).collect();
        match (op, inputs) {
            (Pointwise::Gather, &[Input::Gathered(source), _]) => {
                let (row, indices) = (self.row_address(source), &arguments[0]);
                let loads =
                    ["x", "y", "z", "w"].map(|it| source.load(&format!("{row} + gathered_column({indices}.{it})")));
                arguments.splice(..0, loads);
            }
            (Pointwise::ReadExamples { features, bytes }, _) => {
                let table = arguments.pop().map(|features| format!("vec4u({features})"));
                let aligned = bytes && table.is_none() && features.is_multiple_of(4);
                let sources = table.unwrap_or("dst.column * 4u + LANES".into());
                arguments = vec!["dst.row".into(), self.size("features".into(), features), sources];
                arguments.extend(bytes.then(|| aligned.to_string()));
            }
            (Pointwise::OneHot, _) => arguments.push("dst.row, dst.column".into()),
            (Pointwise::Binarize(noise), _) => arguments.push(self.random_bits(noise, "vec2u(uniforms.key.x, 0u)")),
            (Pointwise::Formula(formula) | Pointwise::Update(formula), _) => {
                let Formula { noise, constant, .. } = formula;
                arguments.extend(noise.map(|noise| self.random_bits(noise, "uniforms.key")));
                arguments.extend(constant.map(|constant| format!("{constant:?}")));
            }
            (Pointwise::MaskRows | Pointwise::Accumulate, _) => arguments.push("in_batch".into()),
            _ => {}
        }
        format!("{}({})", op.function(), arguments.join(", "))
    }

    fn random_bits(&mut self, noise: Noise, key: &str) -> String {
        let index = match self.epilogue.rows_an_example.filter(|_| noise.shared) {
            Some(rows) => {
                format!("dst.row % {rows}u * {} + dst.column", self.size("width".into(), self.epilogue.width))
            }
            None if noise.by_row => "dst.row".into(),
            None => "dst.index".into(),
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
