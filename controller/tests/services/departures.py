"""Prints the manual's tables of each service beside its paper's per-packet algorithm, on the same arrivals.

PYTHONPATH=controller/tests python controller/tests/services/departures.py
"""

from p4qos._policy.load import load_scenario
from support.paper_models import AbeModel, RandomDropModel, figures
from support.simulated import record

GREEN_FLOOD = (
    "traffic.0.rate=6Mbit",
    "traffic.1.rate=6Mbit",
    "policy.abe.beta=1",
    "policy.abe.blue_offset=20ms",
)
CASES = [
    *(
        (
            RandomDropModel,
            "random-drop-overload",
            (f"policy.random-drop.scheduler={scheduler}", "duration=20s"),
        )
        for scheduler in ("virtual", "wfq", "fcfs")
    ),
    (AbeModel, "abe-open-loop", ()),
    (AbeModel, "abe-open-loop", GREEN_FLOOD),
]


def main():
    for kind, name, overrides in CASES:
        scenario = load_scenario(name, overrides)
        recording = record(scenario)
        seen, model, samples = recording.at(), kind(scenario.policy), recording.samples["s1:3"]
        early = sum(sample.weight_drops.sum() for sample in samples)
        tail = sum((sample.cap_drops + sample.overflow_drops).sum() for sample in samples)
        exact_s = model.run(seen)
        print(name, *overrides, scenario.policy.names)
        for who, delays_s, drops in (
            ("paper", exact_s, (model.early_drops, model.tail_drops)),
            ("p4qos", seen.delay_s, (early, tail)),
        ):
            loss, delay_s, sent = figures(seen, delays_s, scenario.warmup_s)
            mbits = sent * 8e-6 / (scenario.duration_s - scenario.warmup_s)
            print(
                f"  {who}: loss % {(loss * 100).round(1)}, delay ms {(delay_s * 1e3).round(1).tolist()}, "
                f"Mbit/s {mbits.round(2)}, tail drops {drops[1] / sum(drops):.2%}"
            )


if __name__ == "__main__":
    main()
