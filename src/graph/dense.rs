//! Dense layers. Their tensors are named `NAME.weight` and `NAME.bias`, with PyTorch's shapes.

use super::error::{Result, check_layout};
use super::parameter::{NamedTensor, ParameterKind};
use super::shape::Shape;
use super::{Graph, Init, Layout, MemoryFormat, Op, Value};
use crate::kernels::{Direction, Pointwise, Product, ProductKind};

impl Graph {
    /// x Wᵀ + b, with W of shape [out, in]. Pictures are flattened, or unflattened, channels first.
    pub fn dense(&mut self, name: &str, x: Value, output: impl Into<Layout>) -> Result<Value> {
        self.dense_in_parts(&[name], x, self.shape(x).with(output.into(), MemoryFormat::ChannelsLast))
    }

    /// Two dense layers as one product: a Gaussian posterior's means, then its log-variances.
    pub fn heads(&mut self, mean: &str, log_variance: &str, x: Value, latents: usize) -> Result<Value> {
        let output = self.shape(x).with(Layout::Plain(latents.saturating_mul(2)), MemoryFormat::Interleaved);
        self.dense_in_parts(&[mean, log_variance], x, output)
    }

    /// A linear layer with no bias: x W, with a tensor `name` of shape [in, out] that starts normal with this standard
    /// deviation. On one-hot labels it is an embedding.
    pub fn project(&mut self, name: &str, x: Value, output: impl Into<Layout>, deviation: f32) -> Result<Value> {
        self.project_as(name, x, (output.into(), MemoryFormat::ChannelsLast), deviation)
    }

    /// The same, straight into the format that the result is needed in.
    pub(crate) fn project_as(
        &mut self,
        name: &str,
        x: Value,
        (layout, format): (Layout, MemoryFormat),
        deviation: f32,
    ) -> Result<Value> {
        let output = self.shape(x).with(layout, format);
        let (x, product, rows) = self.dense_product(name, x, output)?;
        let shape = vec![rows.len(), layout.features()];
        let part = NamedTensor { name: name.into(), shape, outer: rows, inner: output.columns() };
        let weight = self.matrix(vec![part], [4 * product.inputs, product.outputs], Init::Normal(deviation))?;
        Ok(self.push(name, Op::Product(product), &[x, weight], output))
    }

    pub(super) fn affine(&mut self, name: &str, product: Product, [x, weight, bias]: [Value; 3], to: Shape) -> Value {
        let sum = self.push(name, Op::Product(product), &[x, weight], to);
        self.pointwise(Pointwise::Add, &[sum, bias], to)
    }

    fn dense_in_parts(&mut self, names: &[&str], x: Value, output: Shape) -> Result<Value> {
        let (x, product, rows) = self.dense_product(names[0], x, output)?;
        let columns = output.columns();
        let (mut weights, mut biases) = (vec![], vec![]);
        for (name, columns) in names.iter().zip(columns.chunks(columns.len() / names.len())) {
            let shape = vec![columns.len(), rows.len()];
            weights.push(NamedTensor {
                name: format!("{name}.weight"),
                shape,
                outer: columns.to_vec(),
                inner: rows.clone(),
            });
            biases.push(NamedTensor::vector(&format!("{name}.bias"), columns.to_vec()));
        }
        let init = Init::for_fan_in(rows.len());
        let weight = self.matrix(weights, [4 * product.inputs, product.outputs], init)?;
        let bias =
            self.add_parameter(biases, Shape::unbatched(output.layout, output.format), ParameterKind::Trainable(init))?;
        Ok(self.affine(names[0], product, [x, weight, bias], output))
    }

    /// `x` as an operand, its product to `output`, and where each input feature's row of weights starts.
    fn dense_product(&mut self, name: &str, x: Value, output: Shape) -> Result<(Value, Product, Vec<usize>)> {
        check_layout(name, output.layout)?;
        let x = self.as_operand(name, x)?;
        let (input, outputs) = (self.shape(x), output.width());
        let rows = input.columns().into_iter().map(|column| column * 4 * outputs).collect();
        let (kind, direction) = (ProductKind::Dense, Direction::Forward);
        Ok((x, Product { kind, direction, examples: input.rows, inputs: input.width(), outputs }, rows))
    }
}
