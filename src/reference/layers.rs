//! Layers as naive loops in PyTorch's layouts. Each lists its terms for one example: `[output, input, weight]`.

use crate::graph::Window;

pub type Term = [usize; 3];

/// `nn.Linear`: weights are [out, in].
pub fn dense(inputs: usize, outputs: usize) -> impl Iterator<Item = Term> {
    pairs(outputs, inputs).map(move |(output, input)| [output, input, output * inputs + input])
}

/// Weights are [in, out].
pub fn project(inputs: usize, outputs: usize) -> impl Iterator<Item = Term> {
    pairs(inputs, outputs).map(move |(input, output)| [output, input, input * outputs + output])
}

/// The second value stands in the weights' place.
pub fn cross_product(first: usize, second: usize) -> impl Iterator<Item = Term> {
    pairs(first, second).map(move |(a, b)| [a * second + b, a, b])
}

/// Of [k, m] and [n, k], or of [k, m] and [k, n] if the second is `transposed`, into [n, m]. Channels come first.
pub fn matmul([m, n, k]: [usize; 3], transposed: bool) -> impl Iterator<Item = Term> {
    pairs(m, n).flat_map(move |(row, column)| {
        (0..k).map(move |i| [column * m + row, i * m + row, if transposed { i * n + column } else { column * k + i }])
    })
}

/// `nn.Conv2d`: weights are [out, in, height, width].
pub fn convolution(input: [usize; 3], output: [usize; 3], window: Window) -> impl Iterator<Item = Term> {
    let ([inputs, height, width], [outputs, rows, columns]) = (input, output);
    let Window { kernel, stride, padding: [[top, _], [left, _]] } = window;
    let places = move |channels| pairs(rows, columns).map(move |place| (channels, place));
    pairs(outputs, inputs).flat_map(places).flat_map(move |((output, input), (row, column))| {
        pairs(kernel[0], kernel[1]).filter_map(move |(down, across)| {
            let y = (stride[0] * row + down).checked_sub(top).filter(|&y| y < height)?;
            let x = (stride[1] * column + across).checked_sub(left).filter(|&x| x < width)?;
            let weight = ((output * inputs + input) * kernel[0] + down) * kernel[1] + across;
            Some([(output * rows + row) * columns + column, (input * height + y) * width + x, weight])
        })
    })
}

/// `nn.ConvTranspose2d`: weights are [in, out, height, width].
pub fn transposed_convolution(input: [usize; 3], output: [usize; 3], window: Window) -> impl Iterator<Item = Term> {
    convolution(output, input, window).map(|[input, output, weight]| [output, input, weight])
}

fn pairs(outer: usize, inner: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..outer).flat_map(move |first| (0..inner).map(move |second| (first, second)))
}
