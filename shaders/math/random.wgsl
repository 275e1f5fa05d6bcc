// Counter-based noise: a hash of the step's key, a stream and an index, so that no state is kept
// and the backward pass can draw the same numbers again.

fn mix_words(words: vec4u) -> vec4u {
    var v = words;
    v.x += v.y * v.w;
    v.y += v.z * v.x;
    v.z += v.x * v.y;
    v.w += v.y * v.z;
    return v;
}

// The pcg4d hash of Jarzynski and Olano (2020).
fn random_bits(index: u32, stream: u32, key: vec2u) -> vec4u {
    let v = mix_words(vec4u(index, stream, key) * 1664525u + 1013904223u);
    return mix_words(v ^ (v >> vec4u(16u)));
}

// Strictly between 0 and 1. The high bits are the well-mixed ones.
fn uniform_noise(bits: vec4u) -> vec4f { return (vec4f(bits >> vec4u(9u)) + 0.5) / 8388608.0; }

// Two independent standard normals, by Box-Muller. The angle stays where GPUs' sines are accurate,
// and `max` absorbs a logarithm that rounds to just above zero.
fn normal_noise(bits: vec4u) -> vec2f {
    let u = uniform_noise(bits);
    let angle = (u.y - 0.5) * 6.283185307;
    return sqrt(max(-2.0 * log(u.x), 0.0)) * vec2f(cos(angle), sin(angle));
}
