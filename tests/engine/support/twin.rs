//! Builds a network for the engine and for the reference at once. Methods mirror [`Graph`]'s.

use elbo::Activation;
use elbo::graph::{Array, Draws, FILL, GAIN, Graph, Layout, SHIFT, Source, Value, Weights};

use crate::reference::{Approx, Op, Reference, formulas, layers};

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
    pub target: Both,
    /// Tensors that do not start as the graph would start them.
    pub presets: Weights,
    pub outputs: Vec<Output>,
    pub reports: Vec<(String, usize)>,
    /// The objective's nodes, and whether beta weighs each.
    pub terms: Vec<(usize, bool)>,
    pub floors: Vec<(String, f32)>,
    /// Nodes that the objective counts only above some free bits.
    free_bits: Vec<(usize, f64)>,
}

impl Twin {
    pub fn new(batch: usize, source: Source) -> Self {
        let (mut graph, mut reference) = (Graph::new(batch).unwrap(), Reference::default());
        let (examples, features) = (graph.examples(source).unwrap(), source.layout.features());
        let scaled = if source.by_feature { features } else { 1 };
        let [shift, gain, fill] =
            [SHIFT, GAIN, FILL].map(|name| reference.push(Op::Given(name.into()), &[], scaled, 0));
        let stored = reference.push(Op::Given(STORED.into()), &[], features, 1);
        let target = reference.cellwise(&[stored, shift, gain], formulas::standardise);
        let input = reference.cellwise(&[target, fill], formulas::fill);
        let mut twin = Self {
            graph,
            reference,
            batch,
            source,
            input: Both(examples.input, input),
            target: Both(examples.target, target),
            presets: Weights::new(),
            outputs: vec![],
            reports: vec![],
            terms: vec![],
            floors: vec![],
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
        Both(self.graph.labels(classes).unwrap(), self.reference.push(Op::Given(LABELS.into()), &[], classes, 1))
    }

    pub fn dense(&mut self, name: &str, x: Both, output: Layout) -> Both {
        Both(self.graph.dense(name, x.0, output).unwrap(), self.linear(name, x, output.features()))
    }

    pub fn project(&mut self, name: &str, x: Both, output: Layout) -> Both {
        let (inputs, outputs) = (self.features(x), output.features());
        let node = self.product(name, x, layers::project(inputs, outputs), inputs * outputs, outputs);
        Both(self.graph.project(name, x.0, output, 1.0).unwrap(), node)
    }

    pub fn convolution(&mut self, name: &str, x: Both, channels: usize) -> Both {
        let input @ [_, height, width] = sides(self.layout(x));
        let output = [channels, height / 2, width / 2];
        let node = self.windowed(name, x, layers::convolution(input, output), output);
        Both(self.graph.convolution(name, x.0, channels).unwrap(), node)
    }

    pub fn transposed_convolution(&mut self, name: &str, x: Both, output: Layout) -> Both {
        let terms = layers::transposed_convolution(sides(self.layout(x)), sides(output));
        Both(
            self.graph.transposed_convolution(name, x.0, output).unwrap(),
            self.windowed(name, x, terms, sides(output)),
        )
    }

    pub fn activate(&mut self, x: Both, function: Activation) -> Both {
        let node = self.reference.cellwise(&[x.1], move |it| formulas::activate(function, it[0]));
        Both(self.graph.activate(x.0, function), node)
    }

    pub fn add(&mut self, a: Both, b: Both) -> Both {
        Both(self.graph.add(a.0, b.0).unwrap(), self.reference.cellwise(&[a.1, b.1], formulas::add))
    }

    pub fn square(&mut self, x: Both) -> Both {
        Both(self.graph.square(x.0), self.reference.cellwise(&[x.1], formulas::square))
    }

    pub fn cross_product(&mut self, a: Both, b: Both) -> Both {
        let (rows, columns) = (self.features(a), self.features(b));
        let node =
            self.reference.push(Op::Product(layers::cross_product(rows, columns)), &[a.1, b.1], rows * columns, 0);
        Both(self.graph.cross_product(a.0, b.0).unwrap(), node)
    }

    /// Its layers are named `mean` and `log_variance`.
    pub fn heads(&mut self, x: Both, latents: usize) -> Heads {
        let [mean, unclamped] = ["mean", "log_variance"].map(|name| self.linear(name, x, latents));
        let log_variance = self.reference.cellwise(&[unclamped], formulas::clamp_log_variance);
        Heads { value: self.graph.heads("mean", "log_variance", x.0, latents).unwrap(), mean, log_variance }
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
        let node = self.reference.cellwise(&[heads.mean, heads.log_variance], formulas::kl);
        self.free_bits.extend((free_bits > 0.0).then_some((node, free_bits.into())));
        Both(self.graph.kl(heads.value, free_bits).unwrap(), node)
    }

    pub fn log_ratio(&mut self, heads: Heads, noise: Noise) -> Both {
        let inputs = [self.z(heads, noise), heads.log_variance, noise.1];
        Both(self.graph.log_ratio(heads.value, noise.0).unwrap(), self.reference.cellwise(&inputs, formulas::log_ratio))
    }

    pub fn relative_to(&mut self, heads: Heads, prior_means: Both) -> Heads {
        let mean = self.reference.cellwise(&[heads.mean, prior_means.1], formulas::subtract);
        Heads { value: self.graph.relative_to(heads.value, prior_means.0).unwrap(), mean, ..heads }
    }

    pub fn bernoulli(&mut self, logits: Both) -> Both {
        let node = self.reference.cellwise(&[logits.1, self.target.1], formulas::bernoulli);
        Both(self.graph.bernoulli(logits.0, self.target.0).unwrap(), node)
    }

    /// Its tensor is named `spread`.
    pub fn gaussian(&mut self, mean: Both, by_feature: bool, floor: Option<f32>) -> Both {
        let spread = self.tensor("spread", if by_feature { self.features(mean) } else { 1 });
        let node = self.reference.cellwise(&[mean.1, spread, self.target.1], formulas::gaussian);
        self.floors.extend(floor.map(|floor| ("spread".into(), floor)));
        Both(self.graph.gaussian("spread", mean.0, self.target.0, by_feature, floor).unwrap(), node)
    }

    pub fn row_sums(&mut self, x: Both) -> Both {
        Both(self.graph.row_sums(x.0), self.reference.push(Op::Sums, &[x.1], 1, self.draws(x)))
    }

    pub fn row_soft_minima(&mut self, x: Both) -> Both {
        Both(self.graph.row_soft_minima(x.0), self.reference.push(Op::SoftMinima, &[x.1], 1, self.draws(x)))
    }

    pub fn soft_minimum_of_draws(&mut self, x: Both) -> Both {
        Both(self.graph.soft_minimum_of_draws(x.0).unwrap(), self.reference.push(Op::SoftMinima, &[x.1], 1, 1))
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
        self.graph.minimise(&values(terms), &values(beta_terms)).unwrap();
        for (term, beta) in terms.iter().map(|it| (it.1, false)).chain(beta_terms.iter().map(|it| (it.1, true))) {
            let charged = self.free_bits.iter().find(|it| it.0 == term).map_or(term, |&(_, free_bits)| {
                self.reference.cellwise(&[term], move |it: &[Approx]| formulas::at_least(it[0], free_bits))
            });
            self.terms.push((charged, beta));
        }
    }

    fn z(&mut self, heads: Heads, noise: Noise) -> usize {
        self.reference.cellwise(&[heads.mean, heads.log_variance, noise.1], formulas::draw)
    }

    fn observe(&mut self, value: Value, draws: usize) -> usize {
        let name = format!("output {}", self.outputs.len());
        self.graph.output(value);
        self.outputs.push(Output::Observed(name.clone()));
        self.reference.push(Op::Given(name), &[], self.graph.layout(value).features(), draws)
    }

    fn linear(&mut self, name: &str, x: Both, outputs: usize) -> usize {
        let inputs = self.features(x);
        let sum = self.product(&format!("{name}.weight"), x, layers::dense(inputs, outputs), inputs * outputs, outputs);
        self.add_bias(name, sum, outputs)
    }

    fn windowed(&mut self, name: &str, x: Both, terms: layers::Terms, output: [usize; 3]) -> usize {
        let weights = 16 * sides(self.layout(x))[0] * output[0];
        let sum = self.product(&format!("{name}.weight"), x, terms, weights, output.iter().product());
        self.add_bias(name, sum, output[0])
    }

    fn product(&mut self, name: &str, x: Both, terms: layers::Terms, weights: usize, outputs: usize) -> usize {
        let weights = self.tensor(name, weights);
        self.reference.push(Op::Product(terms), &[x.1, weights], outputs, self.draws(x))
    }

    fn add_bias(&mut self, name: &str, sum: usize, size: usize) -> usize {
        let bias = self.tensor(&format!("{name}.bias"), size);
        self.reference.cellwise(&[sum, bias], formulas::add)
    }

    fn tensor(&mut self, name: &str, size: usize) -> usize {
        self.reference.push(Op::Given(name.into()), &[], size, 0)
    }

    fn features(&self, x: Both) -> usize {
        self.reference.nodes[x.1].features
    }

    fn draws(&self, x: Both) -> usize {
        self.reference.nodes[x.1].draws
    }
}

fn sides(picture: Layout) -> [usize; 3] {
    let (Layout::Picture(sides) | Layout::Blocks(sides)) = picture else { panic!("{picture:?} is no picture") };
    sides
}
