//! The checksums of a model file: one for each tensor, and one for the JSON. Files of release 0.1.0 have none.

use std::collections::BTreeMap;

use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

const OF_TENSORS: &str = "tensor_checksums";
/// What follows the text that the JSON's own checksum covers. Text is hashed, since libraries print numbers differently.
const OF_TEXT: &str = r#","checksum":""#;
const END: &str = r#""}"#;

/// The text of this JSON object, with the checksums added.
pub(super) fn text_with_checksums(mut metadata: Value, tensors: &[(&str, TensorView)]) -> String {
    let checksums: BTreeMap<_, _> = tensors.iter().map(|(name, tensor)| (name, checksum(tensor.data()))).collect();
    metadata[OF_TENSORS] = json!(checksums);
    let mut text = metadata.to_string();
    text.pop();
    format!("{text}{OF_TEXT}{}{END}", checksum(text.as_bytes()))
}

/// Says what does not match its checksum. A tensor may be absent, as `training.*` is from a file that was made smaller.
pub(super) fn verify(text: &str, metadata: &Value, tensors: &[(String, TensorView)]) -> Result<(), String> {
    if let Some((covered, stated)) = text.strip_suffix(END).and_then(|text| text.rsplit_once(OF_TEXT))
        && checksum(covered.as_bytes()) != stated
    {
        return Err("its metadata does not match its checksum".into());
    }
    let Some(stated) = metadata.get(OF_TENSORS) else { return Ok(()) };
    let damaged = tensors.iter().filter(|(name, tensor)| stated[name] != checksum(tensor.data()));
    damaged
        .map(|(name, _)| name)
        .min()
        .map_or(Ok(()), |name| Err(format!("tensor `{name}` does not match its checksum")))
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", xxh3_64(bytes))
}
