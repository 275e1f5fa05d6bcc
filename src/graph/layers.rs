//! Layers. Their tensors are named `NAME.weight` and `NAME.bias`, with PyTorch's shapes.

use super::parameter::{Start, UNBOUNDED};
use super::{Activation, Graph, Layout, Op, Part, Result, Shape, Value};
use crate::kernels::{Direction, Pointwise, Product, Window};

impl Graph {
    /// x Wᵀ + b, with W of shape [out, in]. Pictures are flattened, or unflattened, channels first.
    pub fn dense(&mut self, name: &str, x: Value, output: Layout) -> Result<Value> {
        self.dense_in_parts(&[name], x, output)
    }

    /// Two dense layers as one product: a Gaussian posterior's means and log-variances, in [`Layout::Heads`].
    pub fn heads(&mut self, mean: &str, log_variance: &str, x: Value, latents: usize) -> Result<Value> {
        self.dense_in_parts(&[mean, log_variance], x, Layout::Heads(latents))
    }

    /// x W, with a tensor `name` of shape [in, out] that starts normal with this deviation. On one-hot
    /// labels it is an embedding.
    pub fn project(&mut self, name: &str, x: Value, output: Layout, deviation: f32) -> Result<Value> {
        let (product, rows) = self.dense_product(name, x, output)?;
        let shape = vec![rows.len(), output.features()];
        let part = Part { name: name.into(), shape, outer: rows, inner: output.columns() };
        let weight = self.parameter(vec![part], extent(&product), Start::Normal(deviation), UNBOUNDED)?;
        Ok(self.push(name, Op::Product(product), &[x, weight], self.shape(x).with_layout(output)))
    }

    /// A 4x4 convolution of stride 2 and padding 1, which halves each side, rounding down.
    pub fn convolution(&mut self, name: &str, x: Value, channels: usize) -> Result<Value> {
        self.require_clean(name, x)?;
        let halved = halve(self.layout(x), channels);
        self.require(halved.is_some(), name, "a picture of at least 2x2", x)?;
        let output = halved.unwrap_or(Layout::Scalar);
        self.windowed(name, x, output, Direction::Down)
    }

    /// The transpose of [`Graph::convolution`], to a picture with sides twice as long, or one more than that.
    pub fn transposed_convolution(&mut self, name: &str, x: Value, output: Layout) -> Result<Value> {
        let fits =
            matches!(self.layout(x), small @ Layout::Picture([count, ..]) if halve(output, count) == Some(small));
        self.require(fits, name, &format!("a picture with half the sides of {output:?}"), x)?;
        self.windowed(name, x, output, Direction::Up)
    }

    /// Applies an activation to every feature.
    pub fn activate(&mut self, x: Value, function: Activation) -> Value {
        self.pointwise(Pointwise::Activate { function }, &[x], self.shape(x))
    }

    /// a + b. Where `a` has several draws of each example, `b` may have one.
    pub fn add(&mut self, a: Value, b: Value) -> Result<Value> {
        self.require_match("add", a, b, self.layout(a))?;
        Ok(self.pointwise(Pointwise::Add, &[a, b], self.shape(a)))
    }

    /// Each cell squared.
    pub fn square(&mut self, x: Value) -> Value {
        self.pointwise(Pointwise::Square, &[x], self.shape(x))
    }

    /// aᵀ b, summed over the batch: a row for each feature of `a`, then rows of zeros up to a multiple of four.
    /// Both must be [`Layout::Plain`].
    pub fn cross_product(&mut self, a: Value, b: Value) -> Result<Value> {
        let (first, second) = (self.shape(a), self.shape(b));
        let plain = matches!((first.layout, second.layout), (Layout::Plain(_), Layout::Plain(_)));
        self.require(plain && first.rows == second.rows, "cross_product", "two plain values of equal rows", b)?;
        let product = self.dense_product("cross_product", a, second.layout)?.0.towards(Direction::Outer);
        let shape = Shape { rows: 4 * first.width(), layout: second.layout, batched: false };
        let b = self.zero_past_batch(b);
        Ok(self.push("cross product", Op::Product(product), &[a, b], shape))
    }

    /// Zeroes the rows past the end of a short batch: a seed is positive on the others, and ReLU's gradient is a mask.
    fn zero_past_batch(&mut self, x: Value) -> Value {
        let live = self.push("seed", Op::Seed { beta: false }, &[], self.shape(x).with_layout(Layout::Scalar));
        self.pointwise(Pointwise::ActivateGradient { function: Activation::Relu }, &[x, live], self.shape(x))
    }

    fn dense_in_parts(&mut self, names: &[&str], x: Value, output: Layout) -> Result<Value> {
        let (product, rows) = self.dense_product(names[0], x, output)?;
        let columns = output.columns();
        let (mut weights, mut biases) = (vec![], vec![]);
        for (name, columns) in names.iter().zip(columns.chunks(columns.len() / names.len())) {
            let shape = vec![columns.len(), rows.len()];
            weights.push(Part { name: format!("{name}.weight"), shape, outer: columns.to_vec(), inner: rows.clone() });
            biases.push(Part::vector(&format!("{name}.bias"), columns.to_vec()));
        }
        let start = start_for(rows.len());
        let weight = self.parameter(weights, extent(&product), start.clone(), UNBOUNDED)?;
        let bias = self.parameter(biases, [1, output.width()], start, UNBOUNDED)?;
        Ok(self.affine(names[0], product, [x, weight, bias], output))
    }

    /// The product from `x` to `output`, and where each input feature's row of weights starts.
    fn dense_product(&self, name: &str, x: Value, output: Layout) -> Result<(Product, Vec<usize>)> {
        output.check(name)?;
        self.require_clean(name, x)?;
        self.require(output != Layout::Scalar, name, "an output that is not Scalar; use Plain(1)", x)?;
        let input = self.shape(x);
        let (large, small) = (input.width(), output.width());
        let rows = input.layout.columns().into_iter().map(|column| column * 4 * small).collect();
        Ok((Product { direction: Direction::Down, examples: input.rows, large, small, window: None }, rows))
    }

    fn windowed(&mut self, name: &str, x: Value, output: Layout, direction: Direction) -> Result<Value> {
        output.check(name)?;
        let (large, small) =
            if direction == Direction::Down { (self.layout(x), output) } else { (output, self.layout(x)) };
        let blocks = matches!(large, Layout::Blocks(_));
        let (side, stride, padding) = if blocks { (2, 1, 0) } else { (4, 2, 1) };
        let window = Window { large: large.grid(), small: small.grid(), side, stride, padding };
        let (depth, examples) = (window.large.depth, self.shape(x).rows);
        let product = Product {
            direction,
            examples,
            large: side * side * depth,
            small: window.small.depth,
            window: Some(window),
        };

        let row_of_tap = |tap: usize| {
            let (channel, y, x) = (tap / 16, tap / 4 % 4, tap % 4);
            let in_blocks = ((y / 2 * 2 + x / 2) * depth + channel) * 4 + y % 2 * 2 + x % 2;
            4 * product.small * if blocks { in_blocks } else { (y * 4 + x) * 4 * depth + channel }
        };
        let start = start_for(16 * channels(large));
        let part = Part {
            name: format!("{name}.weight"),
            shape: vec![channels(small), channels(large), 4, 4],
            outer: (0..channels(small)).collect(),
            inner: (0..16 * channels(large)).map(row_of_tap).collect(),
        };
        let weight = self.parameter(vec![part], extent(&product), start.clone(), UNBOUNDED)?;
        let bias = match output {
            Layout::Blocks([count, ..]) => self.repeated(&format!("{name}.bias"), count, start, UNBOUNDED)?,
            _ => self.vector(&format!("{name}.bias"), Layout::Plain(channels(output)), start, UNBOUNDED)?,
        };
        Ok(self.affine(name, product, [x, weight, bias], output))
    }

    fn affine(&mut self, name: &str, product: Product, [x, weight, bias]: [Value; 3], output: Layout) -> Value {
        let shape = self.shape(x).with_layout(output);
        let sum = self.push(name, Op::Product(product), &[x, weight], shape);
        self.pointwise(Pointwise::Add, &[sum, bias], shape)
    }

    /// Requires a batch whose padding is zero, or else the padded weights would learn from it.
    fn require_clean(&self, name: &str, x: Value) -> Result<()> {
        let node = self.node(x);
        let clean = match (node.op, node.shape.layout) {
            (Op::Pointwise(op), _) if !op.dirties_padding() => false,
            (op, Layout::Blocks(_) | Layout::Scalar) => op == Op::Pointwise(Pointwise::Fill),
            _ => node.shape.batched,
        };
        self.require(clean, name, "the batch's input or a hidden layer", x)
    }
}

fn extent(product: &Product) -> [usize; 2] {
    [4 * product.large, product.small]
}

fn start_for(fan_in: usize) -> Start {
    Start::Uniform((fan_in as f32).sqrt().recip())
}

fn channels(picture: Layout) -> usize {
    if let Layout::Picture([count, ..]) | Layout::Blocks([count, ..]) = picture { count } else { 0 }
}

fn halve(picture: Layout, channels: usize) -> Option<Layout> {
    let (Layout::Picture([_, height, width]) | Layout::Blocks([_, height, width])) = picture else { return None };
    (height >= 2 && width >= 2).then_some(Layout::Picture([channels, height / 2, width / 2]))
}
