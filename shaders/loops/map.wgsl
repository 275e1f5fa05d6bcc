// An end with no main loop: a workgroup runs it on `span` consecutive vec4s.
fn task{{ id }}(group: u32, thread: u32) {
{% if task.keeps_rows %}
    let first = group * {{ it.span }}u + thread * {{ it.span // threads }}u;
    for (var at = first; at < min(first + {{ it.span // threads }}u, {{ it.outputs }}u); at++) {
{% else %}
    let stop = min((group + 1u) * {{ it.span }}u, {{ it.outputs }}u);
    for (var at = group * {{ it.span }}u + thread; at < stop; at += {{ threads }}u) {
{% endif %}
        finish{{ id }}(fetch{{ id }}(at), vec4f());
    }
}
