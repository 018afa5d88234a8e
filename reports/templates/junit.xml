<?xml version="1.0" encoding="UTF-8"?>
{%- macro count(result) %}{{ cases|selectattr("result", "eq", result)|list|length }}{% endmacro %}
<testsuites>
<testsuite name="benchtrail" tests="{{ cases|length }}" failures="{{ count("failure") }}" errors="{{ count("error") }}" skipped="{{ count("skipped") }}">
{%- for case in cases %}
<testcase classname="{{ case.class }}" name="{{ case.name }}" time="{{ case.seconds|round(3) }}"{% if case.file %} file="{{ case.file }}"{% endif %}>
{%- if case.result %}
<{{ case.result }} message="{{ case.message }}">{{ case.details }}</{{ case.result }}>
{%- else %}
<system-out>{{ case.details }}</system-out>
{%- endif %}
</testcase>
{%- endfor %}
</testsuite>
</testsuites>
