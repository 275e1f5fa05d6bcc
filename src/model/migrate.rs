//! Turns the metadata of earlier formats into today's. Their tensors need no change.

use serde_json::{Value, json};

/// Format 1 had plain Adam at a constant rate. Without a number of epochs, a run went on until its loss stalled.
pub(super) fn from_format_1(mut metadata: Value) -> Value {
    let stalled_at = has_stalled(&metadata).then(|| metadata["position"]["steps"].clone());
    let recipe = &metadata["recipe"];
    // Its `best` held the -ELBO, whatever was minimised.
    let minimised_elbo = recipe["beta"] == 1.0 && recipe["free_bits"] == 0.0;
    let best = metadata["position"]["best"]
        .as_object()
        .map(|best| json!({ "epoch": best.get("epoch"), "objective": best.get("loss").filter(|_| minimised_elbo) }));
    let as_it_was = json!({
        "steps": stalled_at, "lr_scaling": "none", "lr_warmup": 0, "ema": 0.0, "weight_decay": 0.0, "clip_norm": 0.0,
        "variance_update": "adam", "keep_glitches": true,
    });
    for (key, additions) in [("recipe", as_it_was), ("position", json!({ "best": best, "constant_rate": true }))] {
        if let (Some(Value::Object(fields)), Value::Object(additions)) = (metadata.get_mut(key), additions) {
            fields.extend(additions);
        }
    }
    metadata
}

/// Whether a run with no number of epochs had ended.
fn has_stalled(metadata: &Value) -> bool {
    let (position, pictures) = (&metadata["position"], metadata["form"].get("pictures").is_some());
    let since_gain = |now: Option<u64>, key: &str| now?.checked_sub(position["last_gain"][key].as_u64()?);
    let steps = since_gain(position["steps"].as_u64(), "step").unwrap_or(0);
    let epochs = since_gain(metadata["history"].as_array().map(|it| it.len() as u64), "epoch").unwrap_or(0);
    let waited = (steps >= if pictures { 1000 } else { 2000 } && epochs >= 3) || (pictures && epochs >= 50);
    waited && metadata["recipe"]["epochs"].is_null() && position["examples_done"] == 0
}
