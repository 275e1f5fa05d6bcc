// A task's epilogue: the pointwise ops that follow its main loop, on one vec4 of the output.
// All loads are in `fetch`, apart from the stores in `run_epilogue`, so that their latencies can overlap.

alias Fetched = array<vec4f, FETCHES>;

fn fetch(dst: Destination) -> Fetched {
    return Fetched(
{% for load in loads %}
        {{ load }},
{% endfor %}
    );
}

fn run_epilogue(dst: Destination, fetched: Fetched, sum: vec4f) {
{% for statement in statements %}
    {{ statement }}
{% endfor %}
}
