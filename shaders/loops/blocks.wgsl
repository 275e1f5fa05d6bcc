{# What the two f32 main loops share. A thread owns blocks of 4x4 outputs, named c<i>_<j>_<row>.
   Its blocks lie a thread count apart, so that neighbouring threads touch neighbouring memory. #}
{% from "accessors.wgsl" import digit %}

{% macro start(it, id, threads) %}
{% set tile = it.tile %}
    let tile = tile{{ id }}(group);
{% set members = tile.team[0] * tile.team[1] * tile.team[2] %}
    // A small product leaves some of the workgroup idle.
    let member = {{ "true" if members == threads else "thread < " ~ members ~ "u" }};
    let quad_b = {{ digit("thread", 1, tile.team[1]) }};
    let quad_a = {{ digit("thread", tile.team[1], tile.team[0]) }};
    let slice = {{ digit("thread", tile.team[0] * tile.team[1], tile.team[2]) }};
{% for i in range(tile.blocks[0]) %}{% for j in range(tile.blocks[1]) %}{% for row in range(4) %}
    var c{{ i }}_{{ j }}_{{ row }} = vec4f();
{% endfor %}{% endfor %}{% endfor %}
{% endmacro %}

{# Adds four terms to block (i, j), from a<i>_<0..4> and b<j>_<0..4> in either orientation. A row
   takes its four terms in turn, so that a CPU loads and stores its sums once for the four. #}
{% macro multiply(it, i, j) %}
{% set a, b = it.operands %}
{% for row in range(4) %}{% for k in range(4) %}
            c{{ i }}_{{ j }}_{{ row }} = fma(vec4f(a{{ i }}_{% if a.along_depth %}{{ row }}[{{ k }}]{% else %}{{ k }}[{{ row }}]{% endif %}), {% if b.along_depth %}vec4f(b{{ j }}_0[{{ k }}], b{{ j }}_1[{{ k }}], b{{ j }}_2[{{ k }}], b{{ j }}_3[{{ k }}]){% else %}b{{ j }}_{{ k }}{% endif %}, c{{ i }}_{{ j }}_{{ row }});
{% endfor %}{% endfor %}
{% endmacro %}

{# Runs the end on every block. Each turn picks out one, so the end is compiled once
   and no register array is indexed. #}
{% macro finish(it, id, threads, software) %}
{% set tile = it.tile %}
{% set count, owners = tile.blocks[0] * tile.blocks[1], tile.team[0] * tile.team[1] %}
{% if count > 1 %}
    for (var block = 0u; block < {{ count }}u; block++) {
{% else %}
    {
        let block = 0u;
{% endif %}
        let first_row = block / {{ tile.blocks[1] }}u * {{ tile.team[0] * 4 }}u;
        let first_column = block % {{ tile.blocks[1] }}u * {{ tile.team[1] }}u;
{% for row in range(4) %}
        var sum{{ row }} = c0_0_{{ row }};
{% endfor %}
{% for other in range(1, count) %}
        if block == {{ other }}u {
{% for row in range(4) %}
            sum{{ row }} = c{{ other // tile.blocks[1] }}_{{ other % tile.blocks[1] }}_{{ row }};
{% endfor %}
        }
{% endfor %}
{% if tile.team[2] == 1 and software %}
        // A CPU has no latency to hide, and compiles slowly: the rows take turns too, in a loop that it cannot unroll.
        var row = first_row + quad_a * 4u;
        loop {
            let at = place{{ id }}(tile, row, first_column + quad_b);
            {% if it.ragged %}if at != OUTSIDE {% endif %}{
                finish{{ id }}(fetch_in_column{{ id }}(at, tile.column + first_column + quad_b), sum0);
            }
{% for row in range(3) %}
            sum{{ row }} = sum{{ row + 1 }};
{% endfor %}
            row++;
            if row % 4u == 0u { break; }
        }
{% elif tile.team[2] == 1 %}
{% for row in range(4) %}
        let at{{ row }} = select(OUTSIDE, place{{ id }}(tile, first_row + quad_a * 4u + {{ row }}u, first_column + quad_b), member);
        let fetched{{ row }} = fetch{{ id }}(select(at{{ row }}, 0u, at{{ row }} == OUTSIDE));
{% endfor %}
{% for row in range(4) %}
        if at{{ row }} != OUTSIDE { finish{{ id }}(fetched{{ row }}, sum{{ row }}); }
{% endfor %}
{% else %}
        // The slices of the depth add up through workgroup memory, in a fixed order.
{% set parts = range(0, owners * 4, threads) %}
{% for part in parts %}
        let output{{ part }} = thread + {{ part }}u;
        let at{{ part }} = select(OUTSIDE, place{{ id }}(tile, first_row + output{{ part }} / {{ tile.team[1] }}u, first_column + output{{ part }} % {{ tile.team[1] }}u), output{{ part }} < {{ owners * 4 }}u);
        let fetched{{ part }} = fetch{{ id }}(select(at{{ part }}, 0u, at{{ part }} == OUTSIDE));
{% endfor %}
        if member {
{% for row in range(4) %}
            scratch[slice * {{ owners * 4 }}u + (quad_a * 4u + {{ row }}u) * {{ tile.team[1] }}u + quad_b] = sum{{ row }};
{% endfor %}
        }
        workgroupBarrier();
{% for part in parts %}
        if at{{ part }} != OUTSIDE {
            var sum = scratch[output{{ part }}];
{% for other in range(1, tile.team[2]) %}
            sum += scratch[output{{ part }} + {{ other * owners * 4 }}u];
{% endfor %}
            finish{{ id }}(fetched{{ part }}, sum);
        }
{% endfor %}
        workgroupBarrier();
{% endif %}
    }
{% endmacro %}
