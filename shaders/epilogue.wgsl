// A task's epilogue: the pointwise ops that follow its main loop, on one vec4 of the output.
// All loads are in `fetch`, apart from the stores in `finish`, so that their latencies can overlap.

alias Fetched = array<vec4f, FETCHES>;

fn fetch(cell: Cell) -> Fetched {
    return Fetched(
{% for load in loads %}
        {{ load }},
{% endfor %}
    );
}

fn finish(cell: Cell, fetched: Fetched, sum: vec4f) {
{% for statement in statements %}
    {{ statement }}
{% endfor %}
}
