// A task's end: the pointwise ops that follow its main loop, on the vec4 at index `at` of its output.
// All loads are in `fetch`, apart from the stores in `finish`, so that their latencies overlap.
{% from "accessors.wgsl" import element, store, used_lanes %}
{% set end = task.end %}
{% macro argument(it) %}
{%- if it.kind == "local" %}v{{ it.value }}
{%- elif it.kind == "fetched" %}fetched.f{{ it.value }}
{%- else %}seed(live, {{ "now.beta" if it.value else "1.0" }})
{%- endif %}
{%- endmacro %}

struct Fetched{{ id }} {
{% for tensor in end.fetches %}
    f{{ loop.index0 }}: vec4f,
{% endfor %}
    at: u32,
}

// A product's `column` tells a software driver that all its threads read the same bias.
fn fetch_in_column{{ id }}(at: u32, column: u32) -> Fetched{{ id }} {
    return Fetched{{ id }}(
{% for tensor in end.fetches %}
{% if tensor.rows == end.rows and tensor.width == end.width %}
        {{ element(tensor, "at") }},
{% else %}
        // A smaller tensor repeats, along the rows in turn and down the rows in runs.
{% set index %}0u
{%- if tensor.rows > 1 %} + at / {{ end.width * end.rows // tensor.rows }}u * {{ tensor.width }}u{% endif %}
{%- if tensor.width > 1 %} + {{ "column" if it.product and it.width % tensor.width == 0 else "at" }} % {{ tensor.width }}u{% endif %}
{%- endset %}
        {{ element(tensor, index) }},
{% endif %}
{% endfor %}
        at,
    );
}

fn fetch{{ id }}(at: u32) -> Fetched{{ id }} { return fetch_in_column{{ id }}(at, at); }

fn finish{{ id }}(fetched: Fetched{{ id }}, sum: vec4f) {
    let at = fetched.at;
    let row = at / {{ end.width }}u;
    let column = at % {{ end.width }}u;
    let live = {% if end.rows_an_example %}row < now.live * {{ end.rows_an_example }}u{% else %}true{% endif %};
{% for stage in end.stages %}
{% set op = stage.op %}
{% set v = "v" ~ loop.index0 %}
{% set arguments %}{% for it in stage.inputs %}{{ argument(it) }}, {% endfor %}{% endset %}
{% if not op %}
    var {{ v }} = sum;
{% elif op.kind == "examples" %}
    var {{ v }} = read_{{ "bytes" if op.bytes else "floats" }}(row, {{ op.features }}u, {% if stage.inputs %}vec4u({{ arguments }}){% else %}column * 4u + LANES{% endif %}, {{ "false" if stage.inputs or op.features % 4 else "true" }});
{% elif op.kind == "labels" %}
    var {{ v }} = one_hot(row, column);
{% elif op.kind == "activate" %}
    var {{ v }} = {{ op.function | replace("-", "_") }}_value({{ arguments }});
{% elif op.kind == "activate_gradient" %}
    var {{ v }} = {{ op.function | replace("-", "_") }}_gradient({{ arguments }});
{% elif op.kind == "kl_gradient" %}
    var {{ v }} = kl_gradient({{ arguments }}{{ op.free_bits }});
{% elif op.noise %}
    var {{ v }} = {{ op.kind }}({{ arguments }}random_bits(at{% if op.noise.shared %} % {{ end.width * end.rows_an_example }}u{% endif %}, {{ op.noise.stream }}u, {{ "vec2u(now.key.x, 0u)" if op.kind == "binarize" else "now.key" }}));
{% elif op.kind == "adam" %}
    let {{ v }} = adam({{ arguments }}{{ op.floor }});
    {{ store(stage.updates[0], "at", v ~ ".weight") }}
    {{ store(stage.updates[1], "at", v ~ ".mean") }}
    {{ store(stage.updates[2], "at", v ~ ".variance") }}
{% elif op.kind == "accumulate" %}
    let {{ v }} = accumulate({{ arguments }}live);
    {{ store(stage.updates[0], "at", v) }}
    // Every thread that gets here in one step writes the same number, so the race is harmless.
    if !all(finite({{ v }})) && {{ element(status, "0u") }}.x == 0.0 {
        {{ store(status, "0u", "vec4f(now.number)") }}
    }
{% else %}
    var {{ v }} = {{ op.kind }}({{ arguments }});
{% endif %}
{% if stage.lanes %}
    {{ v }} = select(vec4f(), {{ v }}, {{ used_lanes(stage.lanes, "at") }});
{% endif %}
{% if stage.store %}
    {{ store(stage.store, "at", v) }}
{% endif %}
{% endfor %}
}
