// A table's cells: their encoding, the random mask that hides some, and the likelihood of a number's interval.

// 1 where x lies from `low` to `high`, or x itself where `low` is above `high`. A missing cell gives zero.
fn encode_cell(x: vec4f, low: vec4f, high: vec4f) -> vec4f {
    return if_present(x, select(vec4f((x >= low) & (x <= high)), x, low > high));
}

// All of a row has the same `bits`, and shows the cells whose turn comes before a random point from 0 to 1.
// `turn` is a cell's place in the order of sampling, over the number of cells. The share `in_order` of the rows keep to
// that order, and the others have a random one.
fn is_hidden(turn: vec4f, in_order: vec4f, bits: vec4u) -> vec4<bool> {
    var hash = (bitcast<vec4u>(turn) ^ vec4u(bits.y)) * 747796405u;
    hash = (hash ^ (hash >> vec4u(16u))) * 2246822519u;
    hash = (hash ^ (hash >> vec4u(13u))) * 3266489917u;
    let row = uniform_noise(bits);
    return select(uniform_noise(hash), turn, row.z < in_order.x) > row.xxxx;
}

fn hide(x: vec4f, turn: vec4f, in_order: vec4f, bits: vec4u) -> vec4f {
    return select(x, MISSING, is_hidden(turn, in_order, bits));
}

// The weight of a hidden cell's loss. A row with few hidden cells then counts as much as one with many.
fn hidden_weight(x: vec4f, turn: vec4f, in_order: vec4f, bits: vec4u, inverse_cells: f32) -> vec4f {
    let weight = 1.0 / (1.0 - uniform_noise(bits).x + inverse_cells);
    return if_present(x, select(vec4f(), vec4f(weight), is_hidden(turn, in_order, bits)));
}

// A mixture of four logistics, one in each lane, and what it gives an interval.
struct LogisticMixture {
    scale: vec4f,
    weights: vec4f,
    // The interval's ends, in scales from the locations.
    low: vec4f,
    high: vec4f,
    // The mass below the lower end, below the upper, and between them times the weight.
    below_low: vec4f,
    below_high: vec4f,
    mass: vec4f,
    // width / (exp(width) - 1)
    by_width: vec4f,
}

const LEAST_SCALE = 0.003;
const LARGEST_LOG_SCALE = 3.0;
// An end further out than this counts as here, so that its mass and its gradient do not vanish.
const FURTHEST = 30.0;

// The interval is in lanes 0 and 1 of `ends`. Its mass is sigmoid(high) sigmoid(-low) (1 - exp(low - high)).
fn logistic_mixture(location: vec4f, log_scale: vec4f, logits: vec4f, ends: vec4f) -> LogisticMixture {
    let interval = if_present(ends, ends);
    let scale = LEAST_SCALE + exp(clamp(log_scale, vec4f(-FURTHEST), vec4f(LARGEST_LOG_SCALE)));
    let low = clamp((interval.x - location) / scale, vec4f(-FURTHEST), vec4f(FURTHEST));
    let high = clamp((interval.y - location) / scale, vec4f(-FURTHEST), vec4f(FURTHEST));
    let width = clamp((interval.y - interval.x) / scale, vec4f(1e-9), vec4f(FURTHEST));
    let decay = exp(-width);
    let between = select(1.0 - decay, width * (1.0 - 0.5 * width), width < vec4f(0.004));
    let odds = exp(max(logits - max(max(logits.x, logits.y), max(logits.z, logits.w)), vec4f(-FURTHEST)));
    let weights = odds / dot(odds, vec4f(1.0));
    let above_low = 1.0 / (1.0 + exp(low));
    let below_high = 1.0 / (1.0 + exp(-high));
    let mass = weights * below_high * above_low * between;
    return LogisticMixture(scale, weights, low, high, 1.0 - above_low, below_high, mass, width * decay / between);
}

// Each lane gets a quarter of -log of the interval's mass.
fn interval_loss(location: vec4f, log_scale: vec4f, logits: vec4f, ends: vec4f) -> vec4f {
    return vec4f(-0.25 * log(dot(logistic_mixture(location, log_scale, logits, ends).mass, vec4f(1.0))));
}

// Each logistic's posterior probability, times the upstream gradient of the whole loss.
fn responsibilities(upstream: vec4f, mixture: LogisticMixture) -> vec4f {
    return mixture.mass * (dot(upstream, vec4f(0.25)) / dot(mixture.mass, vec4f(1.0)));
}

fn interval_location_gradient(upstream: vec4f, location: vec4f, log_scale: vec4f, logits: vec4f, ends: vec4f) -> vec4f {
    let it = logistic_mixture(location, log_scale, logits, ends);
    return responsibilities(upstream, it) * (1.0 - it.below_high - it.below_low) / it.scale;
}

// It passes the clamp of the log-scale as if there were none, so that a scale can come back from there.
fn interval_scale_gradient(upstream: vec4f, location: vec4f, log_scale: vec4f, logits: vec4f, ends: vec4f) -> vec4f {
    let it = logistic_mixture(location, log_scale, logits, ends);
    let by_log_scale = it.high * (1.0 - it.below_high) - it.low * it.below_low + it.by_width;
    return responsibilities(upstream, it) * by_log_scale * (1.0 - LEAST_SCALE / it.scale);
}

fn interval_logit_gradient(upstream: vec4f, location: vec4f, log_scale: vec4f, logits: vec4f, ends: vec4f) -> vec4f {
    let it = logistic_mixture(location, log_scale, logits, ends);
    return dot(upstream, vec4f(0.25)) * it.weights - responsibilities(upstream, it);
}
