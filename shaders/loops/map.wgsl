// An end with no main loop: a workgroup runs it on `span` consecutive vec4s.
fn task{{ id }}(group: u32, thread: u32) {
    let stop = min((group + 1u) * {{ it.span }}u, {{ it.outputs }}u);
    for (var at = group * {{ it.span }}u + thread; at < stop; at += {{ threads }}u) {
        finish{{ id }}(fetch{{ id }}(at), vec4f());
    }
}
