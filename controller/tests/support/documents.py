"""Small policies and scenarios as text, and a look at how the loaders refuse them."""

import pytest
from hypothesis import settings

from p4qos._errors import InputError

POLICY = """\
link: {rate: 20Mbit, buffer: 200 packets}
interval: 5ms
classes:
  voice:
    match: {dscp: ef}
    max_delay: 8ms
    max_loss: 1%
  video: {match: {dscp: af41}, min_rate: 7Mbit}
  web: {match: [{dscp: af21}, {proto: tcp, dport: [80, 8000-8080]}]}
  bulk: {default: true, delay: 2x web, loss: 2x web}
"""

TOPOLOGY = """\
hosts: [a, b, c]
switches: [left, right]
links:
  - [a, left]
  - [b, left]
  - {from: left:7, to: right, delay: 5ms, managed: true}
  - [right, c]
"""


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, database=None, deadline=None)


def saved(folder, content, name="policy.yaml"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def with_classes(**classes):
    return {"link": {"rate": "20Mbit"}, "classes": classes}


def with_traffic(*traffic, **keys):
    return {"policy": "quickstart", "duration": "10s", "traffic": list(traffic)} | keys


def refusal(load, *arguments):
    with pytest.raises(InputError) as caught:
        load(*arguments)
    assert caught.value.cause
    assert caught.value.fix
    return caught.value
