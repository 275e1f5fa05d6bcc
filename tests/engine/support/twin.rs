//! Builds a network for the engine and for the reference at once. Methods mirror [`Graph`]'s.

use std::ops::Range;

use elbo::Activation;
use elbo::graph::{
    Adam, Array, Axis, Draws, FILL, GAIN, Graph, GraphError, Init, Layout, SHIFT, Source, Target, Value, Weights,
    Window,
};
use elbo::reference::layers::{self, Term};
use elbo::reference::{Approx, formulas};

use crate::reference::{Op, Reference};

type Unary = fn(&mut Graph, Value) -> Result<Value, GraphError>;
type Binary = fn(&mut Graph, Value, Value) -> Result<Value, GraphError>;
type Formula = fn(&[Approx]) -> Vec<Approx>;

/// What the reference calls the batch.
pub const STORED: &str = "stored";
pub const LABELS: &str = "labels";

/// A value of the graph, and its node in the reference.
#[derive(Clone, Copy)]
pub struct Both(Value, usize);

#[derive(Clone, Copy)]
pub struct Heads {
    value: Value,
    mean: usize,
    log_variance: usize,
}

#[derive(Clone, Copy)]
pub struct Noise(Draws, usize);

pub enum Output {
    /// Compared with this node of the reference.
    Checked(usize),
    /// Compared with the gradient with respect to the leaf of this name.
    Gradient(String),
    /// Random, so handed to the reference under this name.
    Observed(String),
}

pub struct Twin {
    pub graph: Graph,
    pub reference: Reference,
    pub batch: usize,
    pub source: Source,
    /// The batch, as the first layer and the likelihood see it.
    pub input: Both,
    target: (Target, usize),
    /// Tensors that do not start as the graph would start them.
    pub presets: Weights,
    pub outputs: Vec<Output>,
    pub reports: Vec<(String, usize)>,
    /// The objective's nodes, and whether beta weighs each.
    pub terms: Vec<(usize, bool)>,
    pub adam: Adam,
    pub minimums: Vec<(String, f32)>,
    pub rate_scales: Vec<(String, f32)>,
    /// Tensors that are not trained.
    pub frozen: Vec<String>,
    /// Nodes that the objective counts only above some free bits.
    free_bits: Vec<(usize, f64)>,
}

impl Twin {
    pub fn new(batch: usize, source: Source) -> Self {
        let (mut graph, mut reference) = (Graph::new(batch).unwrap(), Reference::default());
        let (examples, axes) = (graph.examples(source).unwrap(), source.layout.axes());
        let scaled = if source.by_feature { axes } else { [1; 3] };
        let [shift, gain, fill] = [SHIFT, GAIN, FILL].map(|name| reference.push(Op::Leaf(name.into()), &[], scaled, 0));
        let stored = reference.push(Op::Leaf(STORED.into()), &[], axes, 1);
        let target = reference.pointwise(&[stored, shift, gain], formulas::standardise);
        let input = reference.pointwise(&[target, fill], formulas::fill);
        let mut twin = Self {
            graph,
            reference,
            batch,
            source,
            input: Both(examples.input, input),
            target: (examples.target, target),
            presets: Weights::new(),
            outputs: vec![],
            reports: vec![],
            terms: vec![],
            adam: Adam::default(),
            minimums: vec![],
            rate_scales: vec![],
            frozen: vec![],
            free_bits: vec![],
        };
        if source.binarize {
            twin.input.1 = twin.observe(examples.input, 1);
            twin.target.1 = twin.input.1;
        }
        twin
    }

    pub fn preset(&mut self, name: &str, values: Vec<f32>) {
        let shape = self.graph.tensors().find(|it| it.0 == name).map_or(vec![values.len()], |it| it.1.to_vec());
        self.presets.insert(name.into(), Array { shape, values });
    }

    /// Sets a tensor to this pattern, repeated.
    pub fn preset_cycle(&mut self, name: &str, pattern: &[f32]) {
        let size = self.graph.tensors().find(|it| it.0 == name).unwrap().1.iter().product();
        self.preset(name, pattern.iter().copied().cycle().take(size).collect());
    }

    pub fn layout(&self, x: Both) -> Layout {
        self.graph.layout(x.0)
    }

    pub fn labels(&mut self, classes: usize) -> Both {
        Both(self.graph.labels(classes).unwrap(), self.reference.push(Op::Leaf(LABELS.into()), &[], [classes, 1, 1], 1))
    }

    pub fn parameter(&mut self, name: &str, layout: impl Into<Layout>, init: Init) -> Both {
        let layout = layout.into();
        Both(self.graph.parameter(name, layout, init).unwrap(), self.tensor(name, layout.axes()))
    }

    pub fn constant(&mut self, value: f32) -> Both {
        let node = self.reference.push(Op::Pointwise(Box::new(move |_| vec![value.into()])), &[], [1; 3], 0);
        Both(self.graph.constant(value).unwrap(), node)
    }

    pub fn dense(&mut self, name: &str, x: Both, output: impl Into<Layout>) -> Both {
        let output = output.into();
        Both(self.graph.dense(name, x.0, output).unwrap(), self.linear(name, x, output.axes()))
    }

    pub fn project(&mut self, name: &str, x: Both, outputs: usize) -> Both {
        let inputs = self.features(x);
        let node = self.product(name, x, layers::project(inputs, outputs), inputs * outputs, [outputs, 1, 1]);
        Both(self.graph.project(name, x.0, outputs, 1.0).unwrap(), node)
    }

    pub fn convolution(&mut self, name: &str, x: Both, channels: usize, window: Window) -> Both {
        let side = |axis: usize| {
            let padded = self.axes(x)[1 + axis] + window.padding[axis][0] + window.padding[axis][1];
            (padded - window.kernel[axis]) / window.stride[axis] + 1
        };
        let output = [channels, side(0), side(1)];
        let node = self.windowed(name, x, layers::convolution(self.axes(x), output, window), output, window);
        Both(self.graph.convolution(name, x.0, channels, window).unwrap(), node)
    }

    pub fn transposed_convolution(&mut self, name: &str, x: Both, output: Layout, window: Window) -> Both {
        let terms = layers::transposed_convolution(self.axes(x), output.axes(), window);
        let node = self.windowed(name, x, terms, output.axes(), window);
        Both(self.graph.transposed_convolution(name, x.0, output, window).unwrap(), node)
    }

    pub fn activate(&mut self, x: Both, function: Activation) -> Both {
        let node = self.reference.pointwise(&[x.1], move |it| formulas::activate(function, it[0]));
        Both(self.graph.activate(x.0, function), node)
    }

    pub fn unary(&mut self, op: Unary, formula: Formula, x: Both) -> Both {
        Both(op(&mut self.graph, x.0).unwrap(), self.reference.pointwise(&[x.1], formula))
    }

    pub fn binary(&mut self, op: Binary, formula: Formula, a: Both, b: Both) -> Both {
        Both(op(&mut self.graph, a.0, b.0).unwrap(), self.reference.pointwise(&[a.1, b.1], formula))
    }

    pub fn add(&mut self, a: Both, b: Both) -> Both {
        self.binary(Graph::add, formulas::add, a, b)
    }

    pub fn multiply(&mut self, a: Both, b: Both) -> Both {
        self.binary(Graph::multiply, formulas::multiply, a, b)
    }

    pub fn square(&mut self, x: Both) -> Both {
        self.unary(|graph, x| Ok(graph.square(x)), formulas::square, x)
    }

    pub fn abs(&mut self, x: Both) -> Both {
        self.unary(|graph, x| Ok(graph.abs(x)), formulas::abs, x)
    }

    pub fn negate(&mut self, x: Both) -> Both {
        self.unary(|graph, x| Ok(graph.negate(x)), |it| vec![-it[0], (-1).into()], x)
    }

    pub fn detach(&mut self, x: Both) -> Both {
        self.unary(|graph, x| Ok(graph.detach(x)), |it| vec![it[0]], x)
    }

    pub fn broadcast(&mut self, x: Both, axes: [usize; 3]) -> Both {
        Both(self.graph.broadcast(x.0, axes).unwrap(), self.repeated(x, axes))
    }

    pub fn upsample(&mut self, x: Both, factor: usize) -> Both {
        let [channels, height, width] = self.axes(x);
        Both(self.graph.upsample(x.0, factor).unwrap(), self.repeated(x, [channels, factor * height, factor * width]))
    }

    pub fn reshape(&mut self, x: Both, layout: impl Into<Layout>) -> Both {
        let layout = layout.into();
        let node = self.reference.push(Op::Features(0), &[x.1], layout.axes(), self.draws(x));
        Both(self.graph.reshape(x.0, layout).unwrap(), node)
    }

    pub fn slice(&mut self, x: Both, channels: Range<usize>) -> Both {
        let [_, height, width] = self.axes(x);
        let (op, axes) = (Op::Features(channels.start * height * width), [channels.len(), height, width]);
        Both(self.graph.slice(x.0, channels).unwrap(), self.reference.push(op, &[x.1], axes, self.draws(x)))
    }

    pub fn concat(&mut self, a: Both, b: Both) -> Both {
        let [channels, height, width] = self.axes(a);
        let axes = [channels + self.axes(b)[0], height, width];
        Both(
            self.graph.concat(a.0, b.0).unwrap(),
            self.reference.push(Op::Features(0), &[a.1, b.1], axes, self.draws(a)),
        )
    }

    pub fn matmul(&mut self, a: Both, b: Both, transposed: bool) -> Both {
        let ([k, height, width], channels) = (self.axes(a), self.axes(b)[0]);
        let n = if transposed { self.features(b) / channels } else { channels };
        let terms = layers::matmul([height * width, n, k], transposed).collect();
        let value = if transposed { self.graph.matmul_transposed(a.0, b.0) } else { self.graph.matmul(a.0, b.0) };
        Both(value.unwrap(), self.reference.push(Op::Product(terms), &[a.1, b.1], [n, height, width], self.draws(a)))
    }

    pub fn cross_product(&mut self, a: Both, b: Both) -> Both {
        let (rows, columns) = (self.features(a), self.features(b));
        let terms = layers::cross_product(rows, columns).collect();
        let node = self.reference.push(Op::Product(terms), &[a.1, b.1], [rows * columns, 1, 1], 0);
        Both(self.graph.cross_product(a.0, b.0).unwrap(), node)
    }

    pub fn sum(&mut self, x: Both, axis: Axis) -> Both {
        Both(self.graph.sum(x.0, axis).unwrap(), self.reduce(Op::Sum, x, axis))
    }

    pub fn mean(&mut self, x: Both, axis: Axis) -> Both {
        Both(self.graph.mean(x.0, axis).unwrap(), self.reduce(Op::Mean, x, axis))
    }

    pub fn logsumexp(&mut self, x: Both, axis: Axis) -> Both {
        Both(self.graph.logsumexp(x.0, axis).unwrap(), self.reduce(Op::LogSumExp, x, axis))
    }

    /// Its layers are named `mean` and `log_variance`.
    pub fn heads(&mut self, x: Both, latents: usize) -> Heads {
        let [mean, unclamped] = ["mean", "log_variance"].map(|name| self.linear(name, x, [latents, 1, 1]));
        let log_variance = self.reference.pointwise(&[unclamped], formulas::clamp_log_variance);
        Heads { value: self.graph.heads("mean", "log_variance", x.0, latents).unwrap(), mean, log_variance }
    }

    /// Any value, as means and then log-variances.
    pub fn as_heads(&mut self, x: Both) -> Heads {
        let ([channels, height, width], draws) = (self.axes(x), self.draws(x));
        let [mean, unclamped] = [0, self.features(x) / 2]
            .map(|first| self.reference.push(Op::Features(first), &[x.1], [channels / 2, height, width], draws));
        Heads { value: x.0, mean, log_variance: self.reference.pointwise(&[unclamped], formulas::clamp_log_variance) }
    }

    /// The reference learns the noise from a second posterior that is N(0, 1), whose draws are the noise itself.
    pub fn noise(&mut self, count: usize, latents: usize) -> Noise {
        let draws = self.graph.draws(count, false).unwrap();
        let constant = self.graph.labels(1).unwrap();
        let standard = self.graph.heads("standard.mean", "standard.log_variance", constant, latents).unwrap();
        for name in ["mean.weight", "mean.bias", "log_variance.weight", "log_variance.bias"] {
            self.preset_cycle(&format!("standard.{name}"), &[0.0]);
        }
        let noise = self.graph.draw(standard, draws).unwrap();
        Noise(draws, self.observe(noise, count))
    }

    pub fn draw(&mut self, heads: Heads, noise: Noise) -> Both {
        Both(self.graph.draw(heads.value, noise.0).unwrap(), self.z(heads, noise))
    }

    pub fn means(&mut self, heads: Heads) -> Both {
        Both(self.graph.means(heads.value).unwrap(), heads.mean)
    }

    pub fn kl(&mut self, heads: Heads, free_bits: f32) -> Both {
        let node = self.reference.pointwise(&[heads.mean, heads.log_variance], formulas::kl);
        self.free_bits.extend((free_bits > 0.0).then_some((node, free_bits.into())));
        Both(self.graph.kl(heads.value, free_bits).unwrap(), node)
    }

    pub fn log_ratio(&mut self, heads: Heads, noise: Noise) -> Both {
        let inputs = [self.z(heads, noise), heads.log_variance, noise.1];
        Both(
            self.graph.log_ratio(heads.value, noise.0).unwrap(),
            self.reference.pointwise(&inputs, formulas::log_ratio),
        )
    }

    pub fn relative_to(&mut self, heads: Heads, prior_means: Both) -> Heads {
        let mean = self.reference.pointwise(&[heads.mean, prior_means.1], formulas::subtract);
        Heads { value: self.graph.relative_to(heads.value, prior_means.0).unwrap(), mean, ..heads }
    }

    pub fn bernoulli(&mut self, logits: Both) -> Both {
        let node = self.reference.pointwise(&[logits.1, self.target.1], formulas::bernoulli);
        Both(self.graph.bernoulli(logits.0, self.target.0).unwrap(), node)
    }

    pub fn gaussian(&mut self, mean: Both, log_variance: Both) -> Both {
        let node = self.reference.pointwise(&[mean.1, log_variance.1, self.target.1], formulas::gaussian);
        Both(self.graph.gaussian(mean.0, log_variance.0, self.target.0).unwrap(), node)
    }

    /// A Gaussian whose log-variance is the tensor `spread`.
    pub fn learned_gaussian(&mut self, mean: Both, by_feature: bool, minimum: f32) -> Both {
        let spread =
            self.parameter("spread", if by_feature { self.layout(mean) } else { Layout::Scalar }, Init::Constant(0.0));
        self.graph.set_minimum(spread.0, minimum).unwrap();
        self.minimums.push(("spread".into(), minimum));
        self.gaussian(mean, spread)
    }

    pub fn scale_rate(&mut self, name: &str, factor: f32) {
        self.graph.scale_rate(self.named(name), factor).unwrap();
        self.rate_scales.push((name.into(), factor));
    }

    /// Outputs the gradients with respect to these tensors, and trains nothing.
    pub fn output_gradients(&mut self, term: Both, names: &[&str]) {
        let tensors = Vec::from_iter(names.iter().map(|name| self.named(name)));
        for (gradient, name) in self.graph.gradients(&[term.0], &[], &tensors).unwrap().into_iter().zip(names) {
            self.graph.output(gradient.unwrap());
            self.outputs.push(Output::Gradient(name.to_string()));
        }
        self.terms.push((term.1, false));
        self.frozen = self.graph.tensors().map(|it| it.0.into()).collect();
    }

    pub fn output(&mut self, x: Both) {
        self.graph.output(x.0);
        self.outputs.push(Output::Checked(x.1));
    }

    pub fn report(&mut self, name: &str, x: Both) {
        self.graph.report(name, x.0);
        self.reports.push((name.into(), x.1));
    }

    pub fn minimise(&mut self, terms: &[Both], beta_terms: &[Both]) {
        let values = |terms: &[Both]| terms.iter().map(|term| term.0).collect::<Vec<_>>();
        let trained = self.graph.parameters().filter(|(name, _)| !self.frozen.iter().any(|it| it == name));
        let trained = Vec::from_iter(trained.map(|(_, value)| value));
        self.adam.minimise(&mut self.graph, &values(terms), &values(beta_terms), &trained).unwrap();
        for (term, beta) in terms.iter().map(|it| (it.1, false)).chain(beta_terms.iter().map(|it| (it.1, true))) {
            let above_free_bits = self.free_bits.iter().find(|it| it.0 == term).map_or(term, |&(_, free_bits)| {
                self.reference.pointwise(&[term], move |it: &[Approx]| formulas::at_least(it[0], free_bits))
            });
            self.terms.push((above_free_bits, beta));
        }
    }

    fn z(&mut self, heads: Heads, noise: Noise) -> usize {
        self.reference.pointwise(&[heads.mean, heads.log_variance, noise.1], formulas::draw)
    }

    fn observe(&mut self, value: Value, draws: usize) -> usize {
        let name = format!("output {}", self.outputs.len());
        self.graph.output(value);
        self.outputs.push(Output::Observed(name.clone()));
        self.reference.push(Op::Leaf(name), &[], self.graph.layout(value).axes(), draws)
    }

    fn named(&self, name: &str) -> Value {
        self.graph.parameters().find(|it| it.0 == name).unwrap().1
    }

    fn repeated(&mut self, x: Both, axes: [usize; 3]) -> usize {
        self.reference.push(Op::Pointwise(Box::new(|it| vec![it[0], 1.into()])), &[x.1], axes, self.draws(x))
    }

    fn reduce(&mut self, op: Op, x: Both, axis: Axis) -> usize {
        let (axes @ [channels, height, width], draws) = (self.axes(x), self.draws(x));
        let (axes, draws) = match axis {
            Axis::Channels => ([1, height, width], draws),
            Axis::Pixels => ([channels, 1, 1], draws),
            Axis::Features => ([1; 3], draws),
            Axis::Draws => (axes, 1),
            Axis::Batch => (axes, 0),
        };
        self.reference.push(op, &[x.1], axes, draws)
    }

    fn linear(&mut self, name: &str, x: Both, output: [usize; 3]) -> usize {
        let (inputs, outputs) = (self.features(x), output.iter().product());
        let sum = self.product(&format!("{name}.weight"), x, layers::dense(inputs, outputs), inputs * outputs, output);
        self.add_bias(name, sum, output)
    }

    fn windowed(
        &mut self,
        name: &str,
        x: Both,
        terms: impl Iterator<Item = Term>,
        output: [usize; 3],
        window: Window,
    ) -> usize {
        let weights = window.kernel[0] * window.kernel[1] * self.axes(x)[0] * output[0];
        let sum = self.product(&format!("{name}.weight"), x, terms, weights, output);
        self.add_bias(name, sum, [output[0], 1, 1])
    }

    fn product(
        &mut self,
        name: &str,
        x: Both,
        terms: impl Iterator<Item = Term>,
        weights: usize,
        output: [usize; 3],
    ) -> usize {
        let weights = self.tensor(name, [weights, 1, 1]);
        self.reference.push(Op::Product(terms.collect()), &[x.1, weights], output, self.draws(x))
    }

    fn add_bias(&mut self, name: &str, sum: usize, axes: [usize; 3]) -> usize {
        let bias = self.tensor(&format!("{name}.bias"), axes);
        self.reference.pointwise(&[sum, bias], formulas::add)
    }

    fn tensor(&mut self, name: &str, axes: [usize; 3]) -> usize {
        self.reference.push(Op::Leaf(name.into()), &[], axes, 0)
    }

    fn axes(&self, x: Both) -> [usize; 3] {
        self.reference.nodes[x.1].axes
    }

    fn features(&self, x: Both) -> usize {
        self.reference.nodes[x.1].features()
    }

    fn draws(&self, x: Both) -> usize {
        self.reference.nodes[x.1].draws
    }
}
