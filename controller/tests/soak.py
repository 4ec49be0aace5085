"""Runs `p4qos control` under changing load and policies, and looks for growth and drift.

    python controller/tests/soak.py --minutes 30 --target embedded

A round is four phases, each with its own policy and load. Delay and loss are measured from host to host.
The exit status is 1 if memory grew, a figure drifted, or the controller lost the switch.
"""

import argparse
import json
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from support.isolated import isolated
from support.testbed import FRAME_BYTES, testbed

VOICE, VIDEO, WEB, BULK = 46, 34, 18, 0
SETTLING_S = 2.0
MOST_GROWTH_BYTES = 4e6
MOST_DRIFT = 0.10
PROCESSES = {"controller": "soak", "switch": "s1"}

#: The link in Mbit/s, the ratio of bulk to web, the service, and the load as a fraction of the link.
PHASES = [
    (10, 2, "guarantees", 1.3),
    (8, 3, "guarantees", 1.4),
    (10, 2, "priority", 1.2),
    (12, 2, "guarantees", 0.7),
]
#: Each is 1 when its promise is met exactly.
RATIOS = ("delay ratio", "loss ratio", "floor")


def policy_of(mbit, ratio, service, turn, interval):
    classes = {
        "voice": {"match": {"dscp": VOICE}, "max_delay": "10ms", "max_loss": "1%"},
        "video": {"match": {"dscp": VIDEO}, "min_rate": f"{0.35 * mbit:g}Mbit"},
        "web": {"match": [{"dscp": WEB}, {"dport": 10_000 + turn % 50_000}]},  # new rules every time
        "bulk": {"default": True, "delay": f"{ratio}x web", "loss": f"{ratio}x web"},
    }
    link = {"rate": f"{mbit}Mbit", "buffer": "150 packets"}
    return {"link": link, "interval": interval, "service": service, "classes": classes}


def run_phase(bed, path, turn, options):
    mbit, ratio, service, load = PHASES[turn % len(PHASES)]
    path.write_text(json.dumps(policy_of(mbit, ratio, service, turn, options.interval)))
    bed.signal("soak", signal.SIGHUP)
    bed.wait_for("soak", "policy_changed", turn + 1)
    parts = {VOICE: 0.08, VIDEO: 0.32, WEB: 0.3, BULK: 0.3}
    start_s = bed.offer({dscp: part * load * mbit * 1e6 for dscp, part in parts.items()})
    time.sleep(options.phase_seconds)
    stop_s = time.time() - 1
    bed.metrics("soak")
    packets = bed.packets(stop_s).between(start_s + SETTLING_S, stop_s)
    voice, video, web, bulk = map(packets.of, parts)
    if load < 1:
        return {"loss with room": packets.loss()}
    figures = {"voice late or lost": 1 - np.mean(voice.delay_s <= 0.010)}
    if service == "guarantees":
        video_bps = 8 * FRAME_BYTES * np.isfinite(video.delay_s).sum() / (stop_s - start_s - SETTLING_S)
        figures["delay ratio"] = np.nanmean(bulk.delay_s) / np.nanmean(web.delay_s) / ratio
        figures["loss ratio"] = bulk.loss() / web.loss() / ratio
        figures["floor"] = video_bps / (0.35 * mbit * 1e6)
    return figures


def run_round(bed, path, number, options):
    phases = [run_phase(bed, path, number * len(PHASES) + n, options) for n in range(len(PHASES))]
    names = (*RATIOS, "voice late or lost", "loss with room")
    figures = {name: np.mean([phase[name] for phase in phases if name in phase]) for name in names}
    return figures | {f"{what} MB": bed.resident_bytes(name) / 1e6 for what, name in PROCESSES.items()}


def conclude(bed, rounds, cpu_share):
    """Compares the first third with the last, leaving out the first round, which fills the caches."""
    third = max((len(rounds) - 1) // 3, 1)
    problems = []
    for name in rounds[0]:
        early, late = (
            np.mean([each[name] for each in part]) for part in (rounds[1:][:third], rounds[-third:])
        )
        print(f"{name}: {early:.4f} at the start, {late:.4f} at the end")
        if name.endswith("MB") and (late - early) * 1e6 > MOST_GROWTH_BYTES:
            problems.append(f"{name} grew")
        if name in RATIOS and not abs(late / early - 1) <= MOST_DRIFT:
            problems.append(f"{name} drifted")
    steps = bed.metric("soak", "p4qos_control_interval_seconds_count")
    prompt = bed.metric("soak", "p4qos_control_interval_seconds_bucket", le="0.0075")
    print(f"{steps:.0f} steps, {prompt / steps:.2%} within 7.5 ms, on {cpu_share:.1%} of a core")
    if bed.metric("soak", "p4qos_attachments_total") != 1:
        problems.append("the controller lost the switch")
    print("; ".join(problems) or "no growth and no drift")
    return 1 if problems else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--phase-seconds", type=float, default=15)
    parser.add_argument("--interval", default="5ms")
    parser.add_argument("--target", choices=["embedded", "bmv2"], default="embedded")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, isolated(testbed) as bed:
        path = Path(folder, "policy.json")
        path.write_text(json.dumps(policy_of(10, 2, "fifo", 0, options.interval)))
        bed.start_switch(options.target)
        bed.start_controller("soak", path)
        bed.wait_for("soak", "steering")
        print(f"{options.target}, {'real-time' if bed.hurry('s1', 'soak') else 'ordinary'} priority")
        start_s, start_cpu_s, rounds = time.monotonic(), bed.cpu_s("soak"), []
        while len(rounds) < 3 or time.monotonic() - start_s < 60 * options.minutes:
            rounds.append(run_round(bed, path, len(rounds), options))
            figures = ", ".join(f"{name} {value:.4g}" for name, value in rounds[-1].items())
            print(f"{(time.monotonic() - start_s) / 60:5.1f} min: {figures}", flush=True)
        return conclude(bed, rounds, (bed.cpu_s("soak") - start_cpu_s) / (time.monotonic() - start_s))


if __name__ == "__main__":
    sys.exit(main())
