"""A policy changes on every switch or on none."""

import asyncio
import os
import signal
from functools import partial

import pytest

from p4qos._errors import RunError
from p4qos._operation.reload import Reloader
from p4qos._operation.service import operate
from p4qos._policy.load import load_policy
from p4qos._targets.difference import difference, outline
from support.fake_switch import FakeSwitch

POLICY = """\
link: {rate: 20Mbit, buffer: 200 packets}
classes:
  voice: {match: {dscp: ef}, max_delay: 8ms}
  bulk: {default: true}
"""


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text(POLICY)
    return path


@pytest.fixture
def reloader(file):
    return Reloader(file, partial(load_policy, file))


class Running(FakeSwitch):
    failure = None

    async def run(self):
        if self.failure:
            raise self.failure
        await asyncio.Event().wait()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("text", [POLICY.replace("8ms", "8"), "", "classes: [", None])
def test_a_bad_or_missing_file_leaves_the_old_policy_until_it_is_mended(file, reloader, caplog, text):
    switch = FakeSwitch(old := reloader.policy)
    file.unlink()
    if text is not None:
        file.write_text(text)
    asyncio.run(reloader.reload([switch]))
    assert switch.policy is reloader.policy is old
    assert "policy.yaml" in reloader.problem
    assert "the old policy stays in force" in caplog.text

    file.write_text(POLICY)
    asyncio.run(reloader.reload([switch]))
    assert (reloader.problem, reloader.results) == ("", {"changed": 0, "unchanged": 1, "refused": 1})


def test_when_one_switch_refuses_the_others_go_back(file, reloader):
    old = reloader.policy
    switches = [FakeSwitch(old), FakeSwitch(old, "s2", refuses=True)]
    file.write_text(POLICY.replace("8ms", "5ms"))
    asyncio.run(reloader.reload(switches))
    assert [switch.policy for switch in switches] == [old, old]
    assert reloader.problem == "the table is full"


@pytest.mark.parametrize("watch", [False, True])
def test_sighup_or_a_file_saved_by_renaming_changes_the_policy(file, reloader, watch):
    healthy, broken = Running(reloader.policy), Running(reloader.policy, "s2")
    broken.failure = RunError("no queue loop")

    async def scenario():
        service = asyncio.create_task(operate([healthy, broken], reloader, watch=watch, wait_s=1))
        await until(lambda: broken.status.state == "failed")
        file.with_suffix(".new").write_text(POLICY.replace("8ms", "5ms"))
        file.with_suffix(".new").replace(file)
        if not watch:
            os.kill(os.getpid(), signal.SIGHUP)
        await until(lambda: reloader.results["changed"])
        assert not service.done()
        service.cancel()

    asyncio.run(scenario())
    assert healthy.policy.classes[0].max_delay_s == 0.005


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("20Mbit", "20000 kbit/s", []),
        ("8ms", "8ms, max_loss: 1%", ["classes.voice.max_loss: none -> 1%"]),
        ("200 packets", "250kB", ["link.buffer: 200 packets -> 250000 bytes"]),
        ("ef}", "ef, dst: 10.0.1.0/24}", ["classes.voice.match: [dscp 46] -> [dscp 46 dst 10.0.1.0/24]"]),
        (
            "classes:",
            "ports: {'s1:3': {link: {rate: 5Mbit}}}\nclasses:",
            ["ports.s1:3.link.rate: none -> 5 Mbit/s"],
        ),
    ],
)
def test_a_difference_is_told_in_the_words_of_the_file(file, old, new, lines):
    before = outline(load_policy(file))
    file.write_text(POLICY.replace(old, new))
    assert difference(before, outline(load_policy(file))) == lines
