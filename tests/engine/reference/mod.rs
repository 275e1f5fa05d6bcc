//! An f64 interpreter with reverse-mode gradients. It shares nothing with the engine, and knows no padding.

mod approx;
pub mod formulas;
pub mod layers;

use std::collections::BTreeMap;

pub use approx::{Approx, Sum};

pub type Cells = Vec<Approx>;
/// Weights, data and noise, by name.
pub type Givens = BTreeMap<String, Cells>;
pub type Formula = Box<dyn Fn(&[Approx]) -> Vec<Approx> + Sync>;

pub enum Op {
    Given(String),
    Product(layers::Terms),
    /// Smaller inputs repeat: over the batch, over an example's draws, and over runs of features.
    Cellwise(Formula),
    /// Of runs of consecutive cells.
    Sums,
    SoftMinima,
}

pub struct Node {
    pub op: Op,
    pub inputs: Vec<usize>,
    pub features: usize,
    /// Rows for each example; 0 for a tensor that does not belong to the batch.
    pub draws: usize,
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
    pub values: Vec<Cells>,
}

impl Reference {
    pub fn push(&mut self, op: Op, inputs: &[usize], features: usize, draws: usize) -> usize {
        self.nodes.push(Node { op, inputs: inputs.to_vec(), features, draws });
        self.nodes.len() - 1
    }

    pub fn cellwise(&mut self, inputs: &[usize], formula: impl Fn(&[Approx]) -> Vec<Approx> + Sync + 'static) -> usize {
        let draws = inputs.iter().map(|&input| self.nodes[input].draws).max().unwrap();
        self.push(Op::Cellwise(Box::new(formula)), inputs, self.nodes[inputs[0]].features, draws)
    }

    pub fn forward(&self, givens: &Givens, examples: usize, f16_operands: bool) -> Pass<'_> {
        let mut pass = Pass { nodes: &self.nodes, examples, f16_operands, values: vec![] };
        for node in &self.nodes {
            pass.values.push(pass.evaluate(node, givens));
        }
        pass
    }
}

impl Pass<'_> {
    /// The batch mean of these nodes' cells, each times its weight.
    pub fn objective(&self, terms: &[(usize, f64)]) -> f64 {
        let total = |node: usize| self.values[node].iter().map(|cell| cell.value).sum::<f64>();
        terms.iter().map(|&(node, weight)| weight * total(node)).sum::<f64>() / self.examples as f64
    }

    /// That objective's gradient by each given.
    pub fn gradients(&self, terms: &[(usize, f64)]) -> Givens {
        let mut sums: Vec<Vec<Sum>> = self.values.iter().map(|cells| vec![Sum::default(); cells.len()]).collect();
        for &(node, weight) in terms {
            sums[node].iter_mut().for_each(|sum| sum.add(weight.into()));
        }
        let mut gradients = Givens::new();
        for (node, values) in self.nodes.iter().zip(&self.values).rev() {
            let upstream: Cells = sums.pop().unwrap().iter().map(Sum::total).collect();
            match &node.op {
                Op::Given(name) => {
                    gradients.insert(name.clone(), upstream.iter().map(|&sum| sum / self.examples as f64).collect());
                }
                Op::Product(terms) => {
                    let [upstream, a, b] =
                        [&upstream, self.input(node, 0), self.input(node, 1)].map(|it| self.cast(it));
                    self.for_each_term(node, terms, |[output, first, second]| {
                        sums[node.inputs[0]][first].add_product(upstream[output], b[second]);
                        sums[node.inputs[1]][second].add_product(upstream[output], a[first]);
                    });
                }
                Op::Cellwise(formula) => {
                    for (cell, &upstream) in upstream.iter().enumerate() {
                        for (&input, &slope) in node.inputs.iter().zip(&self.apply(node, formula, cell)[1..]) {
                            sums[input][self.source(node, input, cell)].add(upstream * slope);
                        }
                    }
                }
                Op::Sums | Op::SoftMinima => {
                    let run = self.run_length(node);
                    for (cell, &term) in self.input(node, 0).iter().enumerate() {
                        let soft = matches!(node.op, Op::SoftMinima);
                        let share = if soft { (values[cell / run] - term).exp() } else { 1.into() };
                        sums[node.inputs[0]][cell].add(upstream[cell / run] * share);
                    }
                }
            }
        }
        gradients
    }

    fn evaluate(&self, node: &Node, givens: &Givens) -> Cells {
        let runs = || self.input(node, 0).chunks(self.run_length(node));
        match &node.op {
            Op::Given(name) => {
                assert_eq!(givens[name].len(), self.len(node), "the size of {name}");
                givens[name].clone()
            }
            Op::Product(terms) => {
                let [a, b] = [0, 1].map(|position| self.cast(self.input(node, position)));
                let mut sums = vec![Sum::default(); self.len(node)];
                self.for_each_term(node, terms, |[output, first, second]| {
                    sums[output].add_product(a[first], b[second])
                });
                sums.iter().map(Sum::total).collect()
            }
            Op::Cellwise(formula) => (0..self.len(node)).map(|cell| self.apply(node, formula, cell)[0]).collect(),
            Op::Sums => runs().map(|run| Sum::of(run.iter().copied())).collect(),
            Op::SoftMinima => runs().map(approx::soft_minimum).collect(),
        }
    }

    fn for_each_term(&self, node: &Node, terms: &layers::Terms, mut visit: impl FnMut([usize; 3])) {
        let parts = [node, &self.nodes[node.inputs[0]], &self.nodes[node.inputs[1]]];
        for row in 0..self.examples * parts[1].draws {
            let [output, first, second] = parts.map(|part| if part.draws == 0 { 0 } else { row * part.features });
            terms.iter().for_each(|term| visit([output + term[0], first + term[1], second + term[2]]));
        }
    }

    fn apply(&self, node: &Node, formula: &Formula, cell: usize) -> Cells {
        formula(&node.inputs.iter().map(|&input| self.values[input][self.source(node, input, cell)]).collect::<Cells>())
    }

    /// The cell of `input` behind a cell of a cellwise node.
    fn source(&self, node: &Node, input: usize, cell: usize) -> usize {
        let Node { features, draws, .. } = self.nodes[input];
        cell / node.features * draws / node.draws * features + cell % node.features * features / node.features
    }

    fn cast(&self, cells: &Cells) -> Cells {
        cells.iter().map(|&cell| if self.f16_operands { cell.through_f16() } else { cell }).collect()
    }

    fn input(&self, node: &Node, position: usize) -> &Cells {
        &self.values[node.inputs[position]]
    }

    fn len(&self, node: &Node) -> usize {
        (self.examples * node.draws).max(1) * node.features
    }

    fn run_length(&self, node: &Node) -> usize {
        self.input(node, 0).len() / self.len(node)
    }
}
