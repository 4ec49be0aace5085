"""Runs greedy NewReno flows through one drop-tail link in ns-2, to set beside the same scenario on sim."""

from __future__ import annotations

import resource
import shutil
import subprocess
from typing import NamedTuple

from p4qos._errors import RunError
from p4qos._packets.closed_loop import plan_flows
from p4qos._policy.scenario import Scenario

_HEADER_BYTES = 40  # which ns-2 adds to each segment

_NETWORK = """
remove-all-packet-headers
add-packet-header Flags IP TCP
set ns [new Simulator]
$defaultRNG seed {seed}
Agent/TCP set packetSize_ {segment_bytes}
Agent/TCP set window_ 1000000
Agent/TCP set overhead_ {frame_s}
set near [$ns node]
set far [$ns node]
$ns duplex-link $near $far {rate_bps} 0 DropTail
$ns queue-limit $near $far {buffer_packets}
proc flow {{start delay}} {{
    global ns near far senders
    set host [$ns node]
    $ns duplex-link $host $near 1e12 $delay DropTail
    $ns queue-limit $host $near 1000000
    set sender [$ns create-connection TCP/Newreno $host TCPSink $far 0]
    $ns at $start "[$sender attach-source FTP] start"
    lappend senders $sender
}}
proc finish {{}} {{
    global senders
    set packets 0
    foreach sender $senders {{incr packets [$sender set ndatapack_]}}
    puts "$packets [watched]"
    exit 0
}}
proc watched {{}} {{return "0 0 0 0"}}
$ns at {duration_s} finish
"""

_WATCH = """
set queue [$ns monitor-queue $near $far ""]
set waits [new Samples]
$queue set-delay-samples $waits
$ns at {warmup_s} "$queue reset; $waits reset"
proc watched {{}} {{
    global queue waits
    return "[$queue set parrivals_] [$queue set pdrops_] [$queue set pdepartures_] [$waits mean]"
}}
"""


class Outcome(NamedTuple):
    data_packets: int  # of the whole run
    cpu_s: float
    # After the warm-up, and only if the queue was watched, which slows ns-2 down:
    loss: float
    utilization: float
    delay_mean_s: float


def run(scenario: Scenario, *, watch: bool = False) -> Outcome:
    """With the starts and round trips of sim. The scenario has one `tcp` source and a buffer in packets."""
    if shutil.which("ns") is None:
        raise RunError("ns-2 is not installed", fix="install Debian's ns2")
    link, frame_bytes = scenario.policy.link, scenario.traffic[0].sizes[0][0]
    frame_s = 8 * frame_bytes / link.rate_bps
    script = (_NETWORK + _WATCH * watch).format(
        seed=scenario.seed,
        segment_bytes=frame_bytes - _HEADER_BYTES,
        frame_s=frame_s,
        rate_bps=link.rate_bps,
        buffer_packets=int(link.buffer) + 1,  # its limit is one more than it holds
        duration_s=scenario.duration_s,
        warmup_s=scenario.warmup_s,
    )
    for start_s, rtt_s in plan_flows(scenario)[0][["start_s", "beyond_cables_s"]].tolist():
        script += f"flow {start_s} {rtt_s / 2}\n"
    before_s = _children_s()
    ns = subprocess.run(
        ["ns", "/dev/stdin"], input=script + "$ns run\n", capture_output=True, text=True, check=False
    )
    cpu_s = _children_s() - before_s
    if ns.returncode or len(words := ns.stdout.split()) != 5:
        raise RunError(f"ns-2 failed: {(ns.stderr or ns.stdout).strip()[:200]}", fix="install Debian's ns2")
    packets, offered, dropped, sent, delay_s = map(float, words)
    used = sent * frame_s / (scenario.duration_s - scenario.warmup_s)
    return Outcome(int(packets), cpu_s, dropped / max(offered, 1), used, delay_s)


def _children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
