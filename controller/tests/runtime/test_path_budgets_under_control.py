"""What `control` is told of the ways, and what it says of the budgets from registers alone."""

import asyncio
import io
from types import SimpleNamespace

import pytest
from rich.console import Console

from p4qos._control.commands import ManagedPort, SwitchLayout
from p4qos._control.paths.ledger import Ledger
from p4qos._errors import InputError
from p4qos._laws.base import Law
from p4qos._operation import live
from p4qos._operation.monitor import Monitor
from p4qos._operation.promises import path_promises
from p4qos._operation.reload import Reloader
from p4qos._policy.load import load_policy
from p4qos._targets.attachment import read_attachments, read_ways
from p4qos._targets.p4runtime.attach import Switches
from p4qos._targets.p4runtime.background import steer_in_background
from p4qos._targets.p4runtime.driver import P4RuntimeDriver
from p4qos._targets.p4runtime.endpoint import Endpoint
from p4qos._targets.runner import Runner
from support.fake_switch import FakeSwitch, sample
from support.processes import eventually

LAYOUTS = [SwitchLayout(name, (1, 3), (ManagedPort(3, 103, 203),)) for name in ("s1", "s2")]


def policy(budget="20ms", **more):
    classes = {"a": {"default": True, "max_path_delay": budget, "max_path_loss": "1%"}}
    return load_policy({"link": {"rate": "12.112Mbit"}, "interval": "20ms", "classes": classes, **more})


def ways(*texts):
    return read_ways(
        texts, read_attachments(["localhost:1", "localhost:2"], ["1,3"], ["3"], [], lambda _: ())
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [("3,4", "is not a way"), ("s1:3,s1:3", "given twice"), ("s1:1,s2:3", "not a managed port")],
)
def test_a_mistake_in_a_way_is_named(text, words):
    with pytest.raises(InputError, match=words):
        ways(text)


@pytest.mark.parametrize(
    ("longest_ms", "offered", "dropped", "named", "states"),
    [
        ((5, 15), (1000, 3000), (0, 0), (), ["held", "held"]),
        ((6, 15), (1000, 3000), (1, 0), (), ["unavailable", "unavailable"]),
        ((1, 21), (1000, 3000), (0, 31), (), ["missed", "missed"]),
        ((1, 1), (1000, 996), (4, 4), (), ["held", "held"]),
        ((1, 1), (1000, 994), (6, 6), (), ["held", "missed"]),
        ((15, 15), (1000, 994), (6, 6), ("s1:3", "s2:3"), ["held", "held"]),
        ((1, 1), (1000, 1000), (0, 0), ("s1:3,s2:3,far:1",), ["unavailable", "unavailable"]),
        ((0, 0), (0, 0), (0, 0), (), ["idle", "idle"]),
    ],
)
def test_registers_say_only_what_they_prove(longest_ms, offered, dropped, named, states):
    switches, monitor = [FakeSwitch(policy(), each.name) for each in LAYOUTS], Monitor(lambda: 0.0)
    switches[0].steering = SimpleNamespace(ledger=Ledger.of_switches(LAYOUTS, ways(*named)))
    monitor.watch(switches)
    for name, wait_ms, came, lost in zip(("s1:3", "s2:3"), longest_ms, offered, dropped, strict=True):
        counts = {"offered_packets": came, "dropped_packets": lost, "sent_packets": came - lost}
        monitor(name, sample(1, delay_max_s=wait_ms / 1e3, **counts), Law(policy()).standing)
    assert [each.state for each in path_promises(monitor, monitor.views())] == states


def test_a_reload_that_brings_a_budget_says_what_is_assumed_of_the_ways(tmp_path, caplog):
    policies = iter([load_policy("quickstart"), policy(), policy("30ms")])
    reloader = Reloader(tmp_path, lambda: next(policies))
    attachments = read_attachments(["localhost:1"], ["1,3"], ["3"], [], lambda _: ())
    reloader.warnings = Switches(attachments, None, None, None, "sole").warnings
    for _ in range(2):
        asyncio.run(reloader.reload([]))
    assert caplog.text.count("as if every packet crossed s1 alone") == 1


def test_two_switches_share_a_budget_through_a_reload_and_a_refused_one(start_switch):
    queues = SimpleNamespace(configure=lambda *_: None, update=lambda _: None)
    ledger, monitor = Ledger.of_switches(LAYOUTS, strict=True), Monitor()

    def parts_ms():
        held = (view.recent.decision._path_delay_s[0] for view in monitor.views() if view.recent)
        return [round(part * 1e3) for part in held]

    with start_switch() as first, start_switch() as second:
        drivers = (
            P4RuntimeDriver(layout, Endpoint(address), queues, ledger=ledger)
            for layout, address in zip(LAYOUTS, (first, second), strict=True)
        )
        monitor.watch(runners := [Runner(policy(), each, listener=monitor) for each in drivers])
        with steer_in_background(runners, 60) as controller:
            assert sum(parts_ms()) <= 20
            capped = policy("30ms", ports={"s1:3": {"classes": {"a": {"max_delay": "2ms"}}}})
            for runner in runners:
                controller.call(runner.change_policy(capped))
            eventually(lambda: parts_ms() == [2, 28])
            with pytest.raises(InputError, match="can never hold"):
                runners[0].check_policy(policy("1.5ms"))
            console = Console(file=io.StringIO(), width=120)
            console.print(live.render(monitor, ""))
    table = " ".join(console.file.getvalue().split())
    assert "part of max_path_delay 28 ms" in table and "path a max_path_delay 30 ms" in table
