{# Index expressions shared by the loads and the ends. Tensors are row-major and count in vec4s. #}

{# An index counts no gaps between rows. Giving its `row` saves a division. #}
{% macro address(tensor, index, row=none) %}{{ tensor.offset }}u + {{ index }}
{%- if tensor.gap %} + {{ row or "(" ~ index ~ ") / " ~ tensor.width ~ "u" }} * {{ tensor.gap }}u{% endif %}
{%- endmacro %}

{% macro element(tensor, index) %}unpack(heap{{ tensor.heap }}[{{ address(tensor, index) }}]){% endmacro %}

{% macro store(tensor, index, value) %}heap{{ tensor.heap }}[{{ address(tensor, index) }}] = pack({{ value }});{% endmacro %}

{% macro element_or_zero(tensor, index, inside, row=none) %}unpack(heap{{ tensor.heap }}[select(0u, {{ address(tensor, index, row) }}, {{ inside }})]){% endmacro %}

{# Which lanes of the vec4 at `index` hold a feature and not padding. #}
{% macro used_lanes(lanes, index) %}features_among({{ index }} % {{ lanes.period }}u, {{ lanes.used }}u, {{ lanes.step }}u){% endmacro %}

{# `index / unit % count`, left as a constant where there is one choice: software drivers need to see that. #}
{% macro digit(index, unit, count) %}{% if count == 1 %}0u{% else %}{{ index }} / {{ unit }}u % {{ count }}u{% endif %}{% endmacro %}
