{# WGSL cannot ask for a loop to be unrolled, so these macros unroll the loops over a thread's accumulators.
   `src/kernels/product_code.rs` makes the lists. #}

{% macro declare(accumulators, zero) %}
{% for name in accumulators %}
    var {{ name }} = {{ zero }};
{% endfor %}
{% endmacro %}

{# Loads each block of A and B by the caller's expression, and multiplies it with those that are already loaded. #}
{% macro multiply_blocks(order, multiply_add) %}
{% for block in order %}
            let {{ block.name }} = {{ caller(block) }};
{% for a, b, c in block.products %}
            {{ c }} = {{ multiply_add }}({{ a }}, {{ b }}, {{ c }});
{% endfor %}
{% endfor %}
{% endmacro %}

{# Runs the epilogue on every accumulator. Each iteration picks one, so it is compiled once and no register is indexed. #}
{% macro store_all(accumulators) %}
    var index = 0u;
    loop {
        var sums = {{ accumulators[0] }};
{% for name in accumulators[1:] %}
        if index == {{ loop.index }}u { sums = {{ name }}; }
{% endfor %}
        store_block(tile, worker, index / BLOCKS_N * (4 * WORKERS_M), index % BLOCKS_N * WORKERS_N, sums);
        index++;
        if index == BLOCKS_M * BLOCKS_N { break; }
    }
{% endmacro %}
