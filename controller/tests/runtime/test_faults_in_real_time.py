"""Real processes are killed, frozen and restarted under traffic. The margins allow for a busy host."""

import json
import signal
import time

import numpy as np
import pytest

from support.isolated import isolated
from support.testbed import testbed

pytestmark = pytest.mark.realtime

VOICE, WEB, BULK = 46, 18, 0
OVERLOAD = {VOICE: 0.5e6, WEB: 2.2e6, BULK: 2.2e6}
LIGHT = {VOICE: 0.5e6, WEB: 0.7e6, BULK: 0.7e6}
TARGETS = ["embedded", pytest.param("bmv2", marks=pytest.mark.bmv2)]
CLASSES = {
    "voice": {"match": {"dscp": VOICE}, "max_delay": "30ms", "max_loss": "1%"},
    "web": {"match": {"dscp": WEB}},
    "bulk": {"default": True, "delay": "2x web", "loss": "2x web"},
}


def write_policy(path, classes=CLASSES, rate="4Mbit"):
    path.write_text(json.dumps({"link": {"rate": rate, "buffer": "80 packets"}, "classes": classes}))
    return path


@pytest.fixture
def bed():
    with isolated(testbed) as made:
        yield made


@pytest.fixture
def policy(tmp_path):
    return write_policy(tmp_path / "policy.json")


def steer(bed, target, policy, *options):
    bed.start_controller("first", policy, "--wait", "inf", *options)
    bed.start_switch(target)
    bed.wait_for("first", "steering")


def assert_voice_is_protected(packets):
    voice, bulk = packets.of(VOICE), packets.of(BULK)
    assert voice.loss() < 0.05
    assert np.nanquantile(voice.delay_s, 0.9) < 0.03
    assert bulk.loss() > 0.05, "the link was not overloaded, so this shows nothing"


@pytest.mark.parametrize(
    ("target", "fault"),
    [("embedded", signal.SIGKILL), pytest.param("bmv2", signal.SIGSTOP, marks=pytest.mark.bmv2)],
)
def test_bounds_outlive_the_controller_and_its_weights_spare_an_idle_link(bed, policy, target, fault):
    steer(bed, target, policy)
    bed.offer(OVERLOAD)
    bed.wait_for_metric("first", "p4qos_dropped_packets_total", 20, reason="weight")
    gone_s = bed.signal("first", fault)
    time.sleep(1.2)
    eased_s = bed.offer(LIGHT)
    packets = bed.packets(eased_s + 1.5)
    assert_voice_is_protected(packets.between(gone_s, eased_s))
    assert packets.between(eased_s + 0.7, np.inf).loss() == 0


@pytest.mark.parametrize("target", TARGETS)
def test_a_standby_takes_over_from_a_killed_and_from_a_frozen_controller(bed, policy, target):
    steer(bed, target, policy)
    start_s = bed.offer(OVERLOAD)
    for name in ("second", "third"):
        bed.start_controller(name, policy, "--standby")
    for name in ("second", "third"):
        bed.wait_for(name, "standby")
    assert bed.metric("second", "p4qos_sent_packets_total") is None

    killed_s = bed.signal("first", signal.SIGKILL)
    heir, spare = bed.wait_for_one_steering("second", "third")
    assert bed.wait_for(heir, "steering")["time_s"] - killed_s < 2
    assert not bed.wait_for(heir, "attached")["loaded"]

    time.sleep(1)  # for the spare to see the heir's probes
    taken, waits = len(bed.events(spare, "steering")), len(bed.events(heir, "standby"))
    frozen_s = bed.signal(heir, signal.SIGSTOP)
    assert bed.wait_for(spare, "steering", taken + 1)["time_s"] - frozen_s < 3
    bed.signal(heir, signal.SIGCONT)
    bed.wait_for(heir, "standby", waits + 1)
    assert_voice_is_protected(bed.packets(time.time(), settle_s=0.4).between(start_s + 1, np.inf))


def test_a_restart_keeps_the_pipeline_and_loses_nothing(bed, policy):
    steer(bed, "embedded", policy)
    start_s = bed.offer(LIGHT)
    bed.wait_for_metric("first", "p4qos_sent_packets_total", 50)
    bed.signal("first", signal.SIGKILL)
    bed.start_controller("second", policy)
    attached = bed.wait_for("second", "attached")
    bed.wait_for_metric("second", "p4qos_sent_packets_total", 50)
    assert not attached["loaded"]
    assert attached["updates"] <= 2 * len(CLASSES) + 1  # profiles, guards and a meter: no rule, no station
    assert bed.packets(time.time(), settle_s=0.3).between(start_s, np.inf).loss() == 0


def test_a_second_controller_is_refused_unless_told_to_take_over(bed, policy):
    steer(bed, "embedded", policy)
    refused = bed.run_controller(policy, "--metrics", "off")
    assert refused.returncode == 3
    assert "another controller is steering" in refused.stderr
    assert "--takeover" in refused.stderr
    assert not bed.events("first", "detached")

    bed.start_controller("second", policy, "--takeover")
    bed.wait_for("second", "steering")
    assert bed.exit_status("first") == 3
    assert "another controller has taken over" in bed.output("first")
    bed.signal("second", signal.SIGTERM)
    assert bed.exit_status("second") == 0


@pytest.mark.parametrize("target", TARGETS)
def test_a_switch_that_hangs_and_restarts_is_reprogrammed_and_holds_up_no_other(bed, policy, target):
    bed.start_controller("first", policy, "--wait", "inf", switches=("s1", "s2"))
    for name in ("s1", "s2"):
        bed.start_switch(target, name)
        bed.wait_for("first", "steering", switch=name)

    steps = bed.metric("first", "p4qos_control_interval_seconds_count", switch="s2")
    bed.signal("s1", signal.SIGSTOP)
    bed.wait_for_metric("first", "p4qos_switch_state", 1, switch="s1", state="silent")
    assert bed.metric("first", "p4qos_control_interval_seconds_count", switch="s2") > steps + 50
    assert bed.metric("first", "p4qos_backlog_bytes", switch="s1") is None

    bed.signal("s1", signal.SIGKILL)
    bed.start_switch(target, "s1")
    assert bed.wait_for("first", "attached", 2, switch="s1")["loaded"]
    start_s = bed.offer(LIGHT)
    bed.wait_for_metric("first", "p4qos_sent_packets_total", 30, switch="s1")
    assert bed.packets(time.time(), settle_s=0.3).between(start_s, np.inf).loss() == 0
    assert bed.metric("first", "p4qos_attachments_total", switch="s2") == 1


@pytest.mark.parametrize("target", TARGETS)
def test_live_changes_lose_and_misclassify_nothing_and_a_bad_policy_changes_nothing(bed, policy, target):
    def classes(turn):
        """The rules and the order differ each turn, but each packet's class and new DSCP do not."""
        voice = {"match": {"dscp": [VOICE, 50 + turn]}, "set_dscp": 40, "max_delay": f"{200 + turn}ms"}
        listed = [("voice", voice), ("web", {"match": {"dscp": WEB}, "set_dscp": 10})]
        return dict(listed[:: (-1) ** turn]) | {"bulk": {"default": True, "set_dscp": 8}}

    steer(bed, target, write_policy(policy, classes(0)), "--watch")
    start_s = bed.offer(LIGHT)
    for turn in range(1, 5):
        write_policy(policy, classes(turn), rate=f"{4 + turn}Mbit")
        changed = bed.wait_for("first", "policy_changed", turn)
    assert "classes.voice.max_delay: 203 ms -> 204 ms" in changed["changes"]

    write_policy(policy, {"voice": {"match": {"dscp": 184}}})
    assert "46" in bed.wait_for("first", "policy_refused")["message"]
    assert bed.metric("first", "p4qos_policy_last_reload_successful") == 0
    assert bed.metric("first", "p4qos_promised_seconds") == pytest.approx(0.204)

    preview = bed.run_controller(
        write_policy(policy.with_name("next.json"), classes(6), "8Mbit"), "--dry-run"
    )
    assert "classes.voice.max_delay: 204 ms -> 206 ms" in preview.stdout
    assert "link.rate" not in preview.stdout
    assert bed.metric("first", "p4qos_attachments_total") == 1

    packets = bed.packets(time.time(), settle_s=0.3).between(start_s, np.inf)
    assert packets.loss() == 0
    for offered, rewritten in {VOICE: 40, WEB: 10, BULK: 8}.items():
        assert set(packets.of(offered).dscp_received) == {rewritten}


def test_a_reload_brings_ceilings_that_outlive_the_controller(bed, policy):
    steer(bed, "embedded", policy)
    bed.offer(LIGHT)
    ceilings = {
        "voice": CLASSES["voice"] | {"max_rate": "250kbit"},
        "web": CLASSES["web"] | {"max_rate": "350kbit"},
    }
    write_policy(policy, ceilings | {"bulk": {"default": True}})
    bed.signal("first", signal.SIGHUP)
    bed.wait_for_metric("first", "p4qos_dropped_packets_total", 10, reason="policed")
    bed.wait_for_metric("first", "p4qos_dropped_packets_total", 10, reason="cap")
    bed.wait_for_metric("first", "p4qos_guarantee_state", 1, kind="max_rate", state="held")
    gone_s = bed.signal("first", signal.SIGKILL)
    packets = bed.packets(gone_s + 2, settle_s=1).between(gone_s, np.inf)
    assert [packets.of(dscp).loss() for dscp in (VOICE, WEB, BULK)] == pytest.approx([0.5, 0.5, 0], abs=0.2)
