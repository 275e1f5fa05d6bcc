//! Runs steps on the device, and compares all that each one does with the reference.

use elbo::Gpu;
use elbo::exec::{ExecError, Feed, Program, Step};
use elbo::graph::{AVERAGE, FILL, GAIN, MOMENTS, SHIFT, Weights};
use elbo::plan::{MainLoop, PlanOptions, Tile};
use elbo::reference::{Approx, Sum};
use rand::RngExt;

use super::{Data, LABELS, Output, STORED, Twin, compile, first, seeded};
use crate::reference::{Elements, Leaves, Op};

/// Elements of each tensor whose gradient is also taken by finite differences.
const DIFFERENCES: usize = 3;

pub struct Trial<'a> {
    twin: &'a Twin,
    data: &'a Data,
    pub program: Program,
    pub feed: Feed<'a>,
    device: String,
    /// Every tensor as the next step finds it.
    pub weights: Weights,
    moments: Weights,
    differences: bool,
}

impl<'a> Trial<'a> {
    pub fn new(gpu: &Gpu, twin: &'a Twin, data: &'a Data, options: PlanOptions) -> Self {
        let mut program = compile(gpu, &twin.graph, options);
        let mut weights = twin.graph.initial_weights(3);
        weights.extend(twin.presets.clone());
        program.update(&weights).unwrap();
        let (feed, moments) = (data.feed(&program), program.optimiser_state().unwrap());
        let device = format!("{}, {options:?}", gpu.profile().name);
        Self { twin, data, program, feed, device, weights, moments, differences: false }
    }

    /// Also checks gradients against finite differences of the reference's objective.
    pub fn with_differences(self) -> Self {
        Self { differences: true, ..self }
    }

    pub fn tiles(&self) -> Vec<Tile> {
        self.program.plan().tasks().filter_map(|task| Some(task.tiling()?.1)).collect()
    }

    /// Checks a first step on a whole batch.
    pub fn check_whole_batch(&mut self) {
        self.check(Step::new(&first(self.twin.batch), 1));
    }

    /// Checks a whole batch, then a short one of scattered examples, at a rate that would show any gradient that leaks into padding.
    pub fn check_steps(&mut self, count: u64) {
        let mut random = seeded(4);
        for number in 1..=count {
            let size = if number == 2 { self.twin.batch.div_ceil(2) } else { self.twin.batch };
            let examples: Vec<u32> = (0..size).map(|_| random.random_range(0..self.data.examples() as u32)).collect();
            self.check(Step { rate: 0.02, beta: 0.75, ..Step::new(&examples, number) });
        }
    }

    /// Checks a step's outputs, reports, gradients and update.
    pub fn check(&mut self, step: Step) {
        self.program.poison().unwrap();
        let outputs = outputs_of(&mut self.program, &mut self.feed, [step]).pop().unwrap_or_default();
        let totals = self.program.take_totals().unwrap();
        let leaves = self.leaves(step.examples, &outputs);
        let f16_operands = self.tiles().iter().any(|tile| tile.main_loop == MainLoop::Cooperative);
        let pass = self.twin.reference.forward(&leaves, step.examples.len(), f16_operands);
        for (index, (output, got)) in self.twin.outputs.iter().zip(&outputs).enumerate() {
            if let Output::Checked(node) = output {
                self.compare(&format!("output {index}"), step, got, &pass.values[*node]);
            }
        }
        for (name, node) in &self.twin.reports {
            let mut expected = pass.values[*node].clone();
            // The rows past a short batch add nothing.
            expected.resize(expected.len().max(totals.cells[name].len()), 0.into());
            self.compare(name, step, &totals.cells[name], &expected);
        }
        assert_eq!(totals.failed_step, None);
        if self.twin.terms.is_empty() {
            return;
        }

        let weigh = |&(node, beta): &(usize, bool)| (node, if beta { step.beta } else { 1.0 });
        let terms: Vec<_> = self.twin.terms.iter().map(weigh).collect();
        let (weights, moments) = (self.program.weights().unwrap(), self.program.optimiser_state().unwrap());
        let mut gradients = pass.gradients(&terms);
        for (output, got) in self.twin.outputs.iter().zip(&outputs) {
            if let Output::Gradient(name) = output {
                self.compare(&format!("the gradient by {name}"), step, got, &gradients[name]);
            }
        }
        self.twin.frozen.iter().for_each(|name| assert_eq!(weights[name], self.weights[name], "{name} is frozen"));
        gradients.retain(|name, _| weights.contains_key(name) && !self.twin.frozen.contains(name));
        // A tensor that the objective does not depend on has no optimiser, and must have no gradient.
        for (name, unused) in
            gradients.extract_if(.., |name, _| !moments.contains_key(&format!("{}{name}", MOMENTS[0])))
        {
            assert!(unused.iter().all(|it| it.value == 0.0) && weights[&name] == self.weights[&name], "{name}");
        }
        assert!(!gradients.is_empty() || !self.twin.frozen.is_empty());
        let clipping = self.clipping(&gradients);
        for (name, gradient) in &gradients {
            let clipped = gradient.iter().map(|&it| clipping.map_or(it, |factor| it * factor)).collect();
            self.check_adam(name, step, &clipped, &weights, &moments);
            if self.differences {
                self.check_differences(name, step, gradient, &leaves, &terms);
            }
        }
        self.weights.extend(weights);
        self.moments = moments;
    }

    /// What PyTorch's `clip_grad_norm_` multiplies by.
    fn clipping(&self, gradients: &Leaves) -> Option<Approx> {
        let norm = || Sum::of(gradients.values().flatten().map(|&it| it * it)).sqrt();
        (self.twin.adam.clip_norm > 0.0)
            .then(|| (Approx::from(self.twin.adam.clip_norm) / (norm() + 1e-6)).clamp(0.0, 1.0))
    }

    /// The moments show the gradient. The update is judged from the device's own, which keeps its tolerance tight.
    fn check_adam(&self, name: &str, step: Step, gradient: &Elements, weights: &Weights, moments: &Weights) {
        let corrected = [(0, 0.9f64), (1, 0.999)].map(|(order, beta)| {
            let name = format!("{}{name}", MOMENTS[order]);
            let blend =
                |(&old, &new): (&f32, &Approx)| (if order == 0 { new } else { new * new } - old) * (1.0 - beta) + old;
            let expected: Elements = self.moments[&name].values.iter().zip(gradient).map(blend).collect();
            self.compare(&name, step, &moments[&name].values, &expected);
            let bias = 1.0 - beta.powi(step.number as i32);
            moments[&name].values.iter().map(|&moment| Approx::from(moment) / bias).collect::<Elements>()
        });
        let setting =
            |list: &[(String, f32)], usual| f64::from(list.iter().find(|it| it.0 == name).map_or(usual, |it| it.1));
        let (minimum, rate) =
            (setting(&self.twin.minimums, f32::MIN), step.rate * setting(&self.twin.rate_scales, 1.0));
        let decay = if weights[name].shape.len() > 1 { self.twin.adam.weight_decay } else { 0.0 };
        let update = |(at, &old): (usize, &f32)| {
            let decayed = if decay > 0.0 { (-Approx::from(rate) * decay + 1) * old } else { old.into() };
            (-corrected[0][at] * rate / (corrected[1][at].sqrt() + step.epsilon) + decayed).at_least(minimum)
        };
        let expected: Elements = self.weights[name].values.iter().enumerate().map(update).collect();
        self.compare(name, step, &weights[name].values, &expected);

        if self.twin.adam.ema > 0.0 {
            let (average, momentum) = (
                format!("{AVERAGE}{name}"),
                (Approx::from(10) / step.number as f64).clamp(1.0 - self.twin.adam.ema, 1.0),
            );
            let blend = |(&old, &new): (&f32, &f32)| (Approx::from(new) - old) * momentum + old;
            let expected: Elements =
                self.moments[&average].values.iter().zip(&weights[name].values).map(blend).collect();
            self.compare(&average, step, &moments[&average].values, &expected);
        }
    }

    fn check_differences(&self, name: &str, step: Step, gradient: &Elements, leaves: &Leaves, terms: &[(usize, f64)]) {
        const NUDGE: f64 = 1e-6;
        let mut random = seeded(step.number);
        for at in (0..DIFFERENCES).map(|_| random.random_range(0..gradient.len())) {
            let [above, below] = [NUDGE, -NUDGE].map(|nudge| {
                let mut leaves = leaves.clone();
                leaves.get_mut(name).unwrap()[at].value += nudge;
                self.twin.reference.forward(&leaves, step.examples.len(), false).objective(terms)
            });
            let (slope, rounding) = ((above - below) / (2.0 * NUDGE), 64.0 * f64::EPSILON * above.abs() / NUDGE);
            let expected = gradient[at];
            assert!(
                (slope - expected.value).abs() <= rounding + expected.tolerance(),
                "{name}[{at}]: {slope} is not {expected:?}"
            );
        }
    }

    fn leaves(&self, examples: &[u32], outputs: &[Vec<f32>]) -> Leaves {
        let exact = |values: &[f32]| values.iter().map(|&value| value.into()).collect::<Elements>();
        let (Data { features, values, labels, .. }, source) = (self.data, self.twin.source);
        let scaled = if source.by_feature { *features } else { 1 };
        let defaults = [(SHIFT, 0.0), (GAIN, if source.bytes { 1.0 / 255.0 } else { 1.0 }), (FILL, 0.0)];
        let mut leaves = Leaves::from(defaults.map(|(name, value)| (name.into(), exact(&vec![value; scaled]))));
        leaves.extend(self.weights.iter().map(|(name, array)| (name.clone(), exact(&array.values))));
        let stored = examples.iter().flat_map(|&example| exact(&values[example as usize * features..][..*features]));
        leaves.insert(STORED.into(), stored.collect());
        let mut nodes = self.twin.reference.nodes.iter();
        if let Some(node) = nodes.find(|node| matches!(&node.op, Op::Leaf(name) if name == LABELS)) {
            let classes = examples.iter().map(|&example| labels.as_ref().unwrap()[example as usize] as usize);
            let one_hot = classes.flat_map(|class| (0..node.features()).map(move |column| (column == class).into()));
            leaves.insert(LABELS.into(), one_hot.collect());
        }
        for (output, values) in self.twin.outputs.iter().zip(outputs) {
            if let Output::Observed(name) = output {
                leaves.insert(name.clone(), exact(values));
            }
        }
        leaves
    }

    fn compare(&self, what: &str, step: Step, got: &[f32], expected: &Elements) {
        let context = || {
            let tasks = self.program.plan().tasks();
            let tiles =
                tasks.filter_map(|task| task.tiling().map(|it| format!("\n{}: {:?} {}", task.label(), it.0, it.1)));
            format!("{what} of step {} on {}{}", step.number, self.device, tiles.collect::<String>())
        };
        assert_eq!(got.len(), expected.len(), "the size of {}", context());
        let wrong: Vec<_> = (0..got.len()).filter(|&at| !expected[at].admits(got[at].into())).collect();
        if let Some(&at) = wrong.first() {
            let (count, size, got, expected) = (wrong.len(), got.len(), got[at], expected[at]);
            panic!("{count} of {size} elements are wrong; element {at} is {got}, not {expected:?}, in {}", context());
        }
    }
}

/// Runs steps, and returns each one's outputs.
pub fn outputs_of<'s>(
    program: &mut Program,
    feed: &mut Feed,
    steps: impl IntoIterator<Item = Step<'s>>,
) -> Vec<Vec<Vec<f32>>> {
    let mut all = Vec::new();
    let receive = |outputs| {
        all.push(outputs);
        Ok::<_, ExecError>(())
    };
    program.run_with_outputs(feed, steps, receive).unwrap();
    all
}
