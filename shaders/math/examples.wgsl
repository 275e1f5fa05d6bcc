// Gathers a batch from the feed. Missing cells and padding become MISSING, which the likelihoods leave out.
// The rows past the end of a short batch repeat its last, so that they stay as finite as real ones.

const MISSING = vec4f(HUGE);
// Far beyond real data, yet its square is still finite.
const LARGEST_INPUT = vec4f(1e15);

fn present(x: vec4f) -> vec4<bool> { return x != MISSING; }
// Also comes before any product with x, which MISSING would overflow.
fn if_present(x: vec4f, value: vec4f) -> vec4f { return select(vec4f(), value, present(x)); }

// Word 0 of a row's pair is its example, and word 1 its label.
fn batch_entry(row: u32, word: u32) -> u32 {
    return feed[uniforms.first_index + min(row, uniforms.batch_size - 1u) * 2u + word];
}

// `sources` names each lane's feature. When `aligned`, they are the four bytes of one word.
fn read_bytes(row: u32, features: u32, sources: vec4u, aligned: bool) -> vec4f {
    let at = batch_entry(row, 0u) * features + min(sources, vec4u(features - 1u));
    let word = uniforms.first_example + at / 4u;
    var words = vec4u(feed[word.x]);
    if !aligned { words = vec4u(words.x, feed[word.y], feed[word.z], feed[word.w]); }
    return select(MISSING, vec4f((words >> (at % 4u * 8u)) & vec4u(255u)), sources < vec4u(features));
}

fn read_floats(row: u32, features: u32, sources: vec4u) -> vec4f {
    let at = uniforms.first_example + batch_entry(row, 0u) * features + min(sources, vec4u(features - 1u));
    let x = bitcast<vec4f>(vec4u(feed[at.x], feed[at.y], feed[at.z], feed[at.w]));
    let bounded = clamp(x, vec4f(-1e38), vec4f(1e38));
    return select(MISSING, bounded, finite(x) & (sources < vec4u(features)));
}

fn one_hot(row: u32, column: u32) -> vec4f { return vec4f(column * 4u + LANES == vec4u(batch_entry(row, 1u))); }

fn standardise(x: vec4f, shift: vec4f, gain: vec4f) -> vec4f {
    return select(MISSING, clamp(if_present(x, x - shift) * gain, -LARGEST_INPUT, LARGEST_INPUT), present(x));
}

fn binarize(x: vec4f, bits: vec4u) -> vec4f { return select(MISSING, vec4f(uniform_noise(bits) < x), present(x)); }

fn fill(x: vec4f, stand_in: vec4f) -> vec4f { return select(stand_in, x, present(x)); }
