//! `elbo devices`.

use serde_json::json;

use crate::arguments::Global;
use crate::console;
use crate::failure::Result;

pub fn run(global: &Global) -> Result {
    let mut rows = vec![["index", "name", "kind", "backend", "precision", "driver"].map(String::from)];
    for (index, adapter) in elbo::gpu::adapters()?.into_iter().enumerate() {
        let mut fields = json!(adapter);
        fields["index"] = index.into();
        if global.json {
            console::print_json(&fields)?;
        }
        let kind = fields["kind"].as_str().unwrap_or_default().into();
        let precision = if adapter.matrix_units.is_some() { "f32, f16" } else { "f32" };
        rows.push([index.to_string(), adapter.name, kind, adapter.backend, precision.into(), adapter.driver]);
    }
    if global.json { Ok(()) } else { console::print_table(&rows, 0..1) }
}
