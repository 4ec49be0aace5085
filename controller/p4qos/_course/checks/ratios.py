"""Lab 4: the student's law holds the ratios of the handout, and those of a second policy."""

import re
from collections.abc import Iterator
from pathlib import Path

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._course.goals import scenario_of, verdicts
from p4qos._figures import figure
from p4qos._runs.run import run

_LAW = Path("law.py")
_HINTS = {
    "delay": "A class waits about its backlog over its rate. Solve that for the rate, and set `share_bps`.",
    "loss": "Tail drop hits all classes alike. Give each a `drop_weight`, and a `gate` under the buffer.",
}
_OTHER = (
    "policy.classes.silver={match: {dscp: af31}, delay: 3x gold, loss: 1.5x gold}",
    "policy.classes.bulk={default: true, delay: 1.5x silver, loss: 3x silver}",
    "policy.link.buffer=150 packets",
    *("traffic.0.rate=6Mbit", "traffic.1.rate=3Mbit", "traffic.2.rate=5Mbit"),
)


def check(lab: Lab) -> Iterator[Finding]:
    private = re.search(r"^[^#\n]*\b(p4qos\._\w+|p4qos import _\w+)", _LAW.read_text("utf-8"), re.MULTILINE)
    hint = "Write the law yourself, from `p4qos.Law` and numpy."
    yield rule("the law uses only the public API", not private, f"it names {private and private[1]}", hint)
    results = run(scenario_of(lab), law=_LAW)
    yield from verdicts(results, _HINTS)
    used = results.summary["utilization"]
    hint = "Drop only while the queue is long: raise `gate`."
    yield Finding("the link is at least 97 % busy", used >= 0.97, figure(used, "share"), hint)
    hints = {kind: f"{hint} Take every number from the policy." for kind, hint in _HINTS.items()}
    yield from verdicts(run(scenario_of(lab, *_OTHER), law=_LAW), hints, "under another policy and load, ")
