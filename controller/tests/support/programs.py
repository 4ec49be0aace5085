"""Programs with one header and one action, written straight in BMv2's JSON."""

import json

from support.features import features_json

EXTRACT = {"op": "extract", "parameters": [{"type": "regular", "value": "numbers"}]}


def program(fields, primitives, parser_ops=(EXTRACT,), key=(), transitions=()):
    """`fields` are those of the header `numbers`. The parser's one state is named `start`."""
    features = json.loads(features_json())
    start = {"name": "start", "parser_ops": parser_ops, "transition_key": key, "transitions": transitions}
    table = {"name": "t", "type": "simple", "max_size": 1, "key": [], "actions": ["run"], "action_ids": [0]}
    table |= {"next_tables": {"run": None}, "default_entry": {"action_id": 0, "action_const": True}}
    root = {
        "__meta__": features["__meta__"],
        "errors": features["errors"],
        "header_types": [*features["header_types"], {"name": "numbers_h", "fields": fields}],
        "headers": [
            {"name": "standard_metadata", "header_type": "standard_metadata", "metadata": True},
            {"name": "numbers", "header_type": "numbers_h", "metadata": False},
        ],
        "parsers": [{"init_state": "start", "parse_states": [start]}],
        "deparsers": [{"order": ["numbers"]}],
        "actions": [{"name": "run", "id": 0, "runtime_data": [], "primitives": primitives}],
        "pipelines": [
            {"name": "ingress", "init_table": "t", "tables": [table], "conditionals": []},
            {"name": "egress", "init_table": None, "tables": [], "conditionals": []},
        ],
    }
    return json.dumps(root)
