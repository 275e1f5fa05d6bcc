// A matrix as it is stored.
fn row_offset(row: u32, batch: u32) -> vec3u { return vec3u({{ stored_row }} * size.pitch, 0u, 0u); }
fn column_offset(column: u32, batch: u32) -> vec3u { return vec3u(column, 0u, 0u); }
