//! An f64 interpreter with reverse-mode gradients. It shares nothing with the engine, and knows no padding.

use std::collections::BTreeMap;

use elbo::reference::layers::Term;
use elbo::reference::{Approx, Sum, logsumexp};

pub type Elements = Vec<Approx>;
/// Weights, data and noise, by name.
pub type Leaves = BTreeMap<String, Elements>;
pub type Formula = Box<dyn Fn(&[Approx]) -> Vec<Approx> + Sync>;

pub enum Op {
    Leaf(String),
    Product(Vec<Term>),
    /// Along each axis on which an input is shorter, its elements repeat in runs.
    Pointwise(Formula),
    /// These reduce the elements that broadcasting the result would repeat.
    Sum,
    Mean,
    LogSumExp,
    /// Of its inputs' rows laid end to end, the features from this one on.
    Features(usize),
}

pub struct Node {
    pub op: Op,
    pub inputs: Vec<usize>,
    pub axes: [usize; 3],
    /// Rows for each example; 0 for a tensor that does not belong to the batch.
    pub draws: usize,
}

impl Node {
    pub fn features(&self) -> usize {
        self.axes.iter().product()
    }
}

#[derive(Default)]
pub struct Reference {
    pub nodes: Vec<Node>,
}

/// The values of all nodes on one batch.
pub struct Pass<'a> {
    nodes: &'a [Node],
    examples: usize,
    f16_operands: bool,
    pub values: Vec<Elements>,
}

impl Reference {
    pub fn push(&mut self, op: Op, inputs: &[usize], axes: [usize; 3], draws: usize) -> usize {
        self.nodes.push(Node { op, inputs: inputs.to_vec(), axes, draws });
        self.nodes.len() - 1
    }

    pub fn pointwise(
        &mut self,
        inputs: &[usize],
        formula: impl Fn(&[Approx]) -> Vec<Approx> + Sync + 'static,
    ) -> usize {
        let draws = inputs.iter().map(|&input| self.nodes[input].draws).max().unwrap();
        let axes = [0, 1, 2].map(|axis| inputs.iter().map(|&input| self.nodes[input].axes[axis]).max().unwrap());
        self.push(Op::Pointwise(Box::new(formula)), inputs, axes, draws)
    }

    pub fn forward(&self, leaves: &Leaves, examples: usize, f16_operands: bool) -> Pass<'_> {
        let mut pass = Pass { nodes: &self.nodes, examples, f16_operands, values: vec![] };
        for node in &self.nodes {
            pass.values.push(pass.evaluate(node, leaves));
        }
        pass
    }
}

impl Pass<'_> {
    /// The batch mean of these nodes' elements, each times its weight.
    pub fn objective(&self, terms: &[(usize, f64)]) -> f64 {
        let total = |node: usize| self.values[node].iter().map(|element| element.value).sum::<f64>();
        terms.iter().map(|&(node, weight)| weight * total(node)).sum::<f64>() / self.examples as f64
    }

    /// That objective's gradient with respect to each leaf.
    pub fn gradients(&self, terms: &[(usize, f64)]) -> Leaves {
        let mut sums: Vec<Vec<Sum>> = self.values.iter().map(|elements| vec![Sum::default(); elements.len()]).collect();
        for &(node, weight) in terms {
            sums[node].iter_mut().for_each(|sum| sum.push(weight.into()));
        }
        let mut gradients = Leaves::new();
        for (node, values) in self.nodes.iter().zip(&self.values).rev() {
            let upstream: Elements = sums.pop().unwrap().iter().map(Sum::total).collect();
            match &node.op {
                Op::Leaf(name) => {
                    gradients.insert(name.clone(), upstream.iter().map(|&sum| sum / self.examples as f64).collect());
                }
                Op::Product(terms) => {
                    let [upstream, a, b] =
                        [&upstream, self.input(node, 0), self.input(node, 1)].map(|it| self.cast(it));
                    self.for_each_term(node, terms, |[output, first, second]| {
                        sums[node.inputs[0]][first].push_product(upstream[output], b[second]);
                        sums[node.inputs[1]][second].push_product(upstream[output], a[first]);
                    });
                }
                Op::Pointwise(formula) => {
                    for (element, &upstream) in upstream.iter().enumerate() {
                        for (&input, &slope) in node.inputs.iter().zip(&self.apply(node, formula, element)[1..]) {
                            sums[input][source(node, &self.nodes[input], element)].push(upstream * slope);
                        }
                    }
                }
                Op::Sum | Op::Mean | Op::LogSumExp => {
                    let terms = self.input(node, 0);
                    for (element, &term) in terms.iter().enumerate() {
                        let output = source(&self.nodes[node.inputs[0]], node, element);
                        let share = match node.op {
                            Op::LogSumExp => (term - values[output]).exp(),
                            Op::Mean => Approx::from(1) / (terms.len() / values.len()) as f64,
                            _ => 1.into(),
                        };
                        sums[node.inputs[0]][element].push(upstream[output] * share);
                    }
                }
                Op::Features(first) => {
                    for (element, &upstream) in upstream.iter().enumerate() {
                        let (input, at) = self.feature_source(node, *first, element);
                        sums[input][at].push(upstream);
                    }
                }
            }
        }
        gradients
    }

    fn evaluate(&self, node: &Node, leaves: &Leaves) -> Elements {
        let runs = || {
            let (mut runs, input) = (vec![Elements::new(); self.len(node)], &self.nodes[node.inputs[0]]);
            self.input(node, 0)
                .iter()
                .enumerate()
                .for_each(|(element, &term)| runs[source(input, node, element)].push(term));
            runs.into_iter()
        };
        match &node.op {
            Op::Leaf(name) => {
                assert_eq!(leaves[name].len(), self.len(node), "the size of {name}");
                leaves[name].clone()
            }
            Op::Product(terms) => {
                let [a, b] = [0, 1].map(|position| self.cast(self.input(node, position)));
                let mut sums = vec![Sum::default(); self.len(node)];
                self.for_each_term(node, terms, |[output, first, second]| {
                    sums[output].push_product(a[first], b[second])
                });
                sums.iter().map(Sum::total).collect()
            }
            Op::Pointwise(formula) => {
                (0..self.len(node)).map(|element| self.apply(node, formula, element)[0]).collect()
            }
            Op::Sum => runs().map(Sum::of).collect(),
            Op::Mean => runs().map(|run| Sum::of(run.iter().copied()) / run.len() as f64).collect(),
            Op::LogSumExp => runs().map(|run| logsumexp(&run)).collect(),
            Op::Features(first) => {
                let places = (0..self.len(node)).map(|element| self.feature_source(node, *first, element));
                places.map(|(input, at)| self.values[input][at]).collect()
            }
        }
    }

    fn for_each_term(&self, node: &Node, terms: &[Term], mut visit: impl FnMut([usize; 3])) {
        let parts = [node, &self.nodes[node.inputs[0]], &self.nodes[node.inputs[1]]];
        for row in 0..self.examples * parts[1].draws {
            let [output, first, second] = parts.map(|part| if part.draws == 0 { 0 } else { row * part.features() });
            terms.iter().for_each(|term| visit([output + term[0], first + term[1], second + term[2]]));
        }
    }

    fn apply(&self, node: &Node, formula: &Formula, element: usize) -> Elements {
        formula(
            &node
                .inputs
                .iter()
                .map(|&input| self.values[input][source(node, &self.nodes[input], element)])
                .collect::<Elements>(),
        )
    }

    /// The input, and its element, behind an element of [`Op::Features`].
    fn feature_source(&self, node: &Node, first: usize, element: usize) -> (usize, usize) {
        let (row, mut feature) = (element / node.features(), first + element % node.features());
        for &input in &node.inputs {
            let features = self.nodes[input].features();
            if feature < features {
                return (input, row * features + feature);
            }
            feature -= features;
        }
        unreachable!("the inputs are long enough")
    }

    fn cast(&self, elements: &Elements) -> Elements {
        elements.iter().map(|&element| if self.f16_operands { element.through_f16() } else { element }).collect()
    }

    fn input(&self, node: &Node, position: usize) -> &Elements {
        &self.values[node.inputs[position]]
    }

    fn len(&self, node: &Node) -> usize {
        (self.examples * node.draws).max(1) * node.features()
    }
}

/// The element of the `small` node that broadcasting puts at an element of the `large` one.
fn source(large: &Node, small: &Node, element: usize) -> usize {
    let [channels, height, width] = large.axes;
    let row = element / large.features() * small.draws / large.draws.max(1);
    let place = [element / (height * width) % channels, element / width % height, element % width];
    (0..3).fold(row, |at, axis| at * small.axes[axis] + place[axis] * small.axes[axis] / large.axes[axis])
}
