//! Layers as naive loops in PyTorch's layouts. Each lists its terms for one example: `[output, input, weight]`.

pub type Terms = Vec<[usize; 3]>;

/// `nn.Linear`: weights are [out, in].
pub fn dense(inputs: usize, outputs: usize) -> Terms {
    pairs(outputs, inputs).map(|(output, input)| [output, input, output * inputs + input]).collect()
}

/// Weights are [in, out].
pub fn project(inputs: usize, outputs: usize) -> Terms {
    pairs(inputs, outputs).map(|(input, output)| [output, input, input * outputs + output]).collect()
}

/// The second value stands in the weights' place.
pub fn cross_product(first: usize, second: usize) -> Terms {
    pairs(first, second).map(|(a, b)| [a * second + b, a, b]).collect()
}

/// `nn.Conv2d(kernel_size=4, stride=2, padding=1)`: weights are [out, in, 4, 4].
pub fn convolution([inputs, height, width]: [usize; 3], [outputs, rows, columns]: [usize; 3]) -> Terms {
    let mut terms = Terms::new();
    for (output, input) in pairs(outputs, inputs) {
        for (row, column) in pairs(rows, columns) {
            for (down, across) in pairs(4, 4) {
                let (y, x) = ((2 * row + down).wrapping_sub(1), (2 * column + across).wrapping_sub(1));
                if y < height && x < width {
                    let weight = ((output * inputs + input) * 4 + down) * 4 + across;
                    terms.push([(output * rows + row) * columns + column, (input * height + y) * width + x, weight]);
                }
            }
        }
    }
    terms
}

/// `nn.ConvTranspose2d` of the same sizes, with the output padding that an odd side needs: weights are [in, out, 4, 4].
pub fn transposed_convolution(input: [usize; 3], output: [usize; 3]) -> Terms {
    convolution(output, input).into_iter().map(|[small, large, weight]| [large, small, weight]).collect()
}

fn pairs(outer: usize, inner: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..outer).flat_map(move |first| (0..inner).map(move |second| (first, second)))
}
