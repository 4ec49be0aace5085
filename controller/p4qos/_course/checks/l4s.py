"""Lab 9: L4S is tuned for senders that cooperate, and guarantees hold when one does not."""

from collections.abc import Iterator
from functools import partial

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._course.goals import Bound, keeps_classes, keeps_link, run, scenario_of
from p4qos._course.unseen import chance, on_both, other_traffic
from p4qos._figures import figure
from p4qos._policy.model import Link
from p4qos._policy.scenario import Scenario

_CALL_S, _GAME_S, _GAME_BPS = 0.015, 0.002, 10e6
_LEAST_USE = 0.98
_SLACK = 1.1  # on other traffic, so that chance does not decide a mark
_USE_SLACK = 0.01
_CLASSES = ("call", "game", "rest", "rest")

_ROOM = "Promise no more than the lab asks for."
_BOUNDS = (
    Bound("call", "max_delay", _CALL_S, _ROOM),
    Bound("call", "max_loss", 0.01, _ROOM),
    Bound("game", "min_rate", _GAME_BPS, _ROOM),
)


def check(lab: Lab) -> Iterator[Finding]:
    draw = chance(lab)
    other = [
        *other_traffic(draw, ((0.15, 0.3),)),
        *(f"traffic.{n}.rtt={draw.randint(23, 27)}ms" for n in (1, 2)),
    ]
    for service, file, judge in (("dualpi2", "scenario", _l4s), ("guarantees", "flood", _guarantees)):
        load = partial(scenario_of, lab, f"policy.service={service}", name=file)
        scenario = load()
        yield keeps_link(scenario.policy, Link(40e6, 300, "packets"))
        own = scenario.policy.service
        yield rule("the check chooses the service", own == service, f"`ports` sets {own}", "Remove that.")
        yield from on_both(partial(judge, lab, scenario), scenario, load(*other))


def _l4s(lab: Lab, handout: Scenario, scenario: Scenario) -> Iterator[Finding]:
    slack, least_use = (1.0, _LEAST_USE) if scenario is handout else (_SLACK, _LEAST_USE - _USE_SLACK)
    results = run(lab, scenario)
    yield keeps_classes(results, _CLASSES)
    call, game, used = results.classes["call"], results.classes["game"], results.summary["utilization"]

    call_s = call["delay_p99_s"]
    is_quick = call_s is not None and call_s <= _CALL_S * slack
    yield Finding(
        f"dualpi2: 99 % of the call's packets wait at most {figure(_CALL_S, 's')}, "
        f"on a link {figure(_LEAST_USE, 'share')} busy",
        is_quick and used >= least_use,
        f"{figure(call_s, 's')} at {figure(used, 'share')}",
        "Too short a C queue runs empty."
        if is_quick
        else "The call is in C, whose wait swings around `target`.",
    )
    game_s, game_bps = game["delay_p99_s"], game["throughput_bps"]
    is_quick = game_s is not None and game_s <= _GAME_S * slack
    yield Finding(
        f"dualpi2: the game gets {figure(_GAME_BPS, 'bps')}, "
        f"and 99 % of it waits at most {figure(_GAME_S, 's')}",
        is_quick and game_bps * slack >= _GAME_BPS,
        f"{figure(game_bps, 'bps')} and {figure(game_s, 's')}",
        "The game's rate follows from its marks, and `coupling` sets those."
        if is_quick
        else "L is quick only while the scheduler favours it.",
    )


def _guarantees(lab: Lab, _handout: Scenario, scenario: Scenario) -> Iterator[Finding]:
    results = run(lab, scenario)
    yield keeps_classes(results, _CLASSES)
    yield from (bound.judged(results, scenario.policy, "guarantees, in the flood: ") for bound in _BOUNDS)
