{# One shader for all of a plan's dispatches. Tasks that differ only in their sizes share their code, and read the
   sizes from a table. So there is little to compile, however many layers a network has. #}
{% extends "dispatch.wgsl" %}

{% block table %}
    table: array<Sizes, MOST_TASKS>,
{% endblock %}

{% block declarations %}
struct Sizes {
    @align(16)
{% for field in fields %}
    {{ field }}: u32,
{% endfor %}
}

// Those of the task that is running.
var<private> size: Sizes;

{% for epilogues in epilogues_of_loops %}
fn fetch_{{ loop.index0 }}(dst: Destination) -> u32 { return 0u; }

fn run_epilogue_{{ loop.index0 }}(dst: Destination, nothing: u32, sum: vec4f) {
{% for id in epilogues[:-1] %}
    if size.epilogue == {{ id }}u { run_epilogue_e{{ id }}(dst, fetch_e{{ id }}(dst), sum); } else
{% endfor %}
    { run_epilogue_e{{ epilogues | last }}(dst, fetch_e{{ epilogues | last }}(dst), sum); }
}

{% endfor %}
{% endblock %}

{% block tasks %}
    for (var task = 0u; task < launch.tasks; task++) {
        let own_group = group - launch.table[task].first;
        if own_group >= launch.table[task].groups { continue; }
        let sizes = launch.table[task];
        size = sizes;
        var tile = own_group * sizes.repeats;
        loop {
{% for _ in epilogues_of_loops %}
            {{ "if" if loop.first else "else if" }} sizes.main_loop == {{ loop.index0 }}u { task_{{ loop.index0 }}(tile, thread); }
{% endfor %}
            tile++;
            if tile == (own_group + 1u) * sizes.repeats { break; }
        }
{% if ACTIVATIONS_LENGTH %}
        workgroupBarrier();
{% endif %}
    }
{% endblock %}
