{# Index expressions shared by the loads and the ends. Tensors are row-major and count in vec4s. #}

{% macro element(tensor, index) %}unpack(heap{{ tensor.heap }}[{{ tensor.offset }}u + {{ index }}]){% endmacro %}

{% macro store(tensor, index, value) %}heap{{ tensor.heap }}[{{ tensor.offset }}u + {{ index }}] = pack({{ value }});{% endmacro %}

{% macro element_or_zero(tensor, index, inside) %}unpack(heap{{ tensor.heap }}[select(0u, {{ tensor.offset }}u + {{ index }}, {{ inside }})]){% endmacro %}

{# Which lanes of the vec4 at `index` hold a feature and not padding. #}
{% macro used_lanes(lanes, index) %}features_among({{ index }} % {{ lanes.period }}u, {{ lanes.used }}u, {{ lanes.step }}u){% endmacro %}

{# `index / unit % count`, left as a constant where there is one choice: software drivers need to see that. #}
{% macro digit(index, unit, count) %}{% if count == 1 %}0u{% else %}{{ index }} / {{ unit }}u % {{ count }}u{% endif %}{% endmacro %}
