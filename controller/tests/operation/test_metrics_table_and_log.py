"""What an operator sees of a running controller."""

import http.client
import io
import json
import logging
import re
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from rich.console import Console

import p4qos
from p4qos._errors import RunError
from p4qos._laws.base import Law, Relaxation
from p4qos._operation import live, logs, metrics
from p4qos._operation.monitor import Monitor
from p4qos._operation.promises import promises
from p4qos._operation.reload import Reloader
from p4qos._policy.load import load_policy
from p4qos._resources import shipped
from p4qos._targets.status import Intervals
from support.fake_switch import FakeSwitch, sample

BUSY = {  # one second of voice, video, web and bulk
    "offered_packets": [250, 1000, 1000, 1000],
    "offered_bytes": [250e3, 1e6, 1e6, 1e6],
    "sent_packets": [250, 900, 800, 600],
    "sent_bytes": [250e3, 900e3, 800e3, 600e3],
    "dropped_packets": [0, 100, 200, 400],
    "weight_drops": [0, 100, 200, 400],
    "delay_sum_s": [0.25, 9, 16, 24],
    "delay_max_s": [0.002, 0.02, 0.03, 0.06],
}


class Watched:
    def __init__(self, policy=None):
        self.now_s = 0.0
        self.switch = FakeSwitch(policy or load_policy("quickstart", ["interval=5ms"]))
        self.monitor = Monitor(lambda: self.now_s)
        self.monitor.watch([self.switch])
        self.metrics = metrics.Metrics(self.monitor, Reloader(Path("none"), lambda: self.switch.policy))

    def step(self, *relaxations, **changes):
        self.now_s += 0.25
        decision = replace(Law(self.switch.policy).standing, relaxations=relaxations)
        self.monitor("s1:3", sample(4, **BUSY | changes), decision)

    def states(self):
        return {f"{p.class_name} {p.kind}": p.state for p in promises(self.monitor.views()[0])}

    def values(self, name, **labels):
        samples = (each for family in self.metrics.collect() for each in family.samples)
        return [s.value for s in samples if s.name == f"p4qos_{name}" and s.labels.items() >= labels.items()]

    def table(self):
        console = Console(file=io.StringIO(), width=120)
        console.print(live.render(self.monitor, ""))
        return console.file.getvalue()


def renamed(policy, old, new):
    return replace(
        policy, classes=tuple(replace(c, name=new) if c.name == old else c for c in policy.classes)
    )


@pytest.fixture
def watched():
    return Watched()


@pytest.mark.parametrize(
    ("changes", "exceptions"),
    [
        ({}, {}),
        ({"delay_max_s": [0.009, 0, 0, 0]}, {"voice max_delay": "missed"}),
        ({"dropped_packets": [3, 100, 200, 400]}, {"voice max_loss": "missed"}),
        ({"sent_bytes": [250e3, 800e3, 800e3, 600e3]}, {"video min_rate": "missed"}),
        ({"delay_sum_s": [0.25, 9, 16, 18]}, {"bulk delay": "missed"}),
        ({"dropped_packets": [0, 0, 0, 600]}, {"bulk loss": "missed"}),
        ({"dropped_packets": [0, 0, 10, 10]}, {"bulk loss": "idle"}),
        ({"delay_sum_s": [0, 0, 0.1, 0.1]}, {"bulk delay": "idle"}),
        ({"offered_packets": [250, 0, 1000, 1000]}, {"video min_rate": "idle"}),
    ],
)
def test_each_guarantee_is_set_beside_its_measurement(watched, changes, exceptions):
    watched.step(**changes)
    assert {name: state for name, state in watched.states().items() if state != "held"} == exceptions


def video(offered_bytes, sent_bytes, dropped=0, backlog_bytes=0):
    """Half a second of it, alone on the link. Its floor is 437.5 kB in that time."""
    counts = {"offered_bytes": offered_bytes, "sent_bytes": sent_bytes, "backlog_bytes": backlog_bytes}
    counts |= {
        "offered_packets": offered_bytes / 1e3,
        "sent_packets": sent_bytes / 1e3,
        "dropped_packets": dropped,
    }
    return sample(4, 0.5, **{name: [0, value, 0, 0] for name, value in counts.items()})


@pytest.mark.parametrize(
    ("samples", "state"),
    [
        ([video(1e6, 440e3, 560)] * 4 + [video(0, 0)] * 4, "held"),
        ([video(1e6, 900e3, 100)] * 6 + [video(1e6, 100e3, 900)] * 2, "missed"),
        ([video(1e5, 1e5)] * 7 + [video(1e5, 5e4, backlog_bytes=5e4)], "held"),
        ([video(1e4, 1e4)] * 3 + [video(1e4, 0, backlog_bytes=n * 1e4) for n in range(1, 6)], "missed"),
        ([video(1e5, 99e3, 1)] * 8, "unavailable"),
    ],
    ids=["stops", "outage", "still queued", "starved without loss", "may be squeezed tcp"],
)
def test_a_floor_is_judged_from_registers_by_what_was_owed(watched, samples, state):
    for each in samples:
        watched.now_s += 0.5
        watched.monitor("s1:3", each, Law(watched.switch.policy).standing)
    assert watched.states()["video min_rate"] == state


def watching(name, **changes):
    watched = Watched(load_policy(name))
    classes = len(watched.switch.policy.classes)
    counts = {key: (values * 2)[:classes] for key, values in (BUSY | changes).items()}
    decision = Law(watched.switch.policy).standing
    watched.monitor("s1:3", sample(classes, **counts), decision)
    return watched


@pytest.mark.parametrize(
    "name", ["abe-open-loop", "random-drop-overload", "rate-delay-sim", "quickstart-sim"]
)
def test_a_controller_shows_every_promise_that_a_run_judges(name):
    summary = p4qos.run(name, overrides=["duration=0.2s", "warmup=0s"]).summary
    judged = [(each["class"], each["kind"]) for each in summary["guarantees"]]
    shown = list(promises(watching(name).monitor.views()[0]))
    assert [(each.class_name, each.kind) for each in shown] == judged


def test_what_registers_cannot_show_is_unavailable():
    assert watching("abe").states() == {
        "green green_delay": "held",
        "green green_jitter": "unavailable",
        "blue blue_rate": "unavailable",
    }
    assert watching("abe").values("guarantee_state", kind="blue_rate", state="unavailable") == [1]
    assert watching("abe").values("measured_ratio", kind="blue_rate") == []
    assert watching("abe", delay_sum_s=[9, 9]).states()["green green_delay"] == "missed"


def test_the_switchs_histogram_of_delays_is_served_in_cumulative_buckets(watched):
    watched.switch.status.histograms = {(3, "voice"): (0, 5, *[0] * 13, 2)}
    assert watched.values("delay_distribution_seconds_bucket") == [0, *[5] * 14, 7]
    assert watched.values("delay_distribution_seconds_bucket", le="0.000128") == [5]


def test_an_old_miss_leaves_the_window(watched):
    watched.step(delay_max_s=[0.009, 0, 0, 0])
    for _ in range(24):
        watched.step()
    assert watched.states()["voice max_delay"] == "held"


def test_what_is_unavailable_is_absent_and_never_zero(watched):
    assert watched.values("sent_packets_total") == []
    watched.step(backlog_bytes=[0, 1, 2, 3])
    assert watched.values("backlog_bytes") == [0, 1, 2, 3]
    assert watched.values("measured_seconds") == [0.002]

    watched.now_s += 2
    assert watched.values("backlog_bytes") == watched.values("measured_seconds") == []
    assert watched.values("sent_packets_total") == BUSY["sent_packets"]
    assert set(watched.states().values()) == {"unavailable"}
    assert re.search(r"voice +- +- +- +max_delay 8 ms +- +unavailable", watched.table())


def test_a_class_keeps_its_counters_through_a_change_of_policy(watched):
    watched.step()
    policy = renamed(watched.switch.policy, "video", "film")
    watched.switch.policy = replace(policy, classes=policy.classes[::-1])
    assert watched.values("sent_packets_total") == [600, 800, 0, 250]
    assert watched.values("sent_packets_total", **{"class": "video"}) == []


def test_a_flickering_relaxation_is_logged_once_with_its_reason_and_length(watched, caplog):
    caplog.set_level(logging.INFO, "p4qos")
    relaxation = Relaxation("bulk", "delay", "the floor takes the link")
    for turn in range(5):
        watched.step(*[relaxation] * (1 - turn % 2), delay_sum_s=[0.25, 9, 16, 12])
    assert watched.states()["bulk delay"] == "relaxed"
    for _ in range(6):
        watched.step()
    began, ended = caplog.records
    assert began.getMessage() == "delay of bulk is relaxed: the floor takes the link"
    assert (ended.event, ended.duration_s) == ("restored", pytest.approx(1.005))
    assert watched.values("relaxations_total", kind="delay") == [1]


def test_the_table_shows_promises_measurements_and_heavy_hitters(watched):
    watched.step()
    hitter = {"port": "s1:3", "flow": "10.0.0.1:1>10.0.0.2:2/tcp", "class": "bulk", "rate_bps": 3e6}
    watched.switch.hitters = [hitter | {"window_packets": 12, "rtt_s": None}]
    table = watched.table()
    assert re.search(r"video +7.2 Mbit/s +10 ms +10% +min_rate 7 Mbit/s +7.2 Mbit/s +held", table)
    assert re.search(r"delay 2x web +2x +held", table)
    assert re.search(r"10.0.0.2:2/tcp +bulk +3 Mbit/s +12 packets +-", table)


def test_metrics_are_served_on_loopback_and_names_stay_text():
    name = '[red]"a\\\n\x1b[2J'
    watched = Watched(renamed(load_policy("quickstart", ["interval=5ms"]), "voice", name))
    watched.step()
    with metrics.serve(watched.metrics, *metrics.listening_address("0")) as url:
        place = url.split("/")[2]
        connection = http.client.HTTPConnection(place)
        connection.request("GET", "/metrics")
        page = connection.getresponse().read().decode()
        connection.close()
        with (
            pytest.raises(RunError, match="--metrics"),
            metrics.serve(watched.metrics, *metrics.listening_address(place)),
        ):
            pass
    assert place.startswith("127.0.0.1:")
    families = {family.name: family for family in text_string_to_metric_families(page)}
    assert families["p4qos_sent_packets"].samples[0].labels == {"switch": "s1", "port": "3", "class": name}
    assert "[red]" in watched.table()
    assert "\x1b" not in watched.table()


def test_every_metric_is_in_the_manual():
    manual = shipped("docs/operation.md").read_text()
    names = [name + "_total" * (kind == "counter") for name, (kind, _) in metrics.FAMILIES.items()]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_interval_quantiles_round_up():
    intervals = Intervals()
    assert intervals.summary()["p99_s"] is None
    for interval_s in [0.00501] * 98 + [0.00701, 3.0]:
        intervals.add(interval_s)
    assert intervals.quantile_s(0.5) == pytest.approx(0.00505)
    assert intervals.quantile_s(0.99) == pytest.approx(0.00705)
    assert (intervals.quantile_s(1.0), intervals.count_below(0.0075)) == (3.0, 99)


@pytest.mark.parametrize("form", [logs.as_text, logs.as_json])
def test_a_log_entry_is_one_line_and_a_stalled_reader_holds_up_nobody(form):
    lines, reading = [], threading.Event()

    def write(line):
        assert reading.wait(20)
        lines.append(line)

    with logs.logging_to(write, form):
        logging.getLogger("p4qos").warning("a\nb 100%s", extra={"event": "x", "switch": "s1", "port": 3})
        reading.set()
    (line,) = lines
    assert "\n" not in line
    if form is logs.as_json:
        assert json.loads(line).items() >= {"level": "warning", "port": 3, "message": "a\nb 100%s"}.items()
    else:
        assert line.endswith(r"warning s1:3: a\nb 100%s")


def test_operation_never_imports_finsy():
    modules = [path.stem for path in Path(live.__file__).parent.glob("[a-z]*.py")]
    imports = "; ".join(f"import p4qos._operation.{module}" for module in modules)
    code = f"import sys, p4qos._cli.control; {imports}; sys.exit('finsy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
