"""The shape of summary.json. docs/schemas/summary.schema.json is generated from it."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from p4qos._known_targets import SIM, Clock, Venue

Verdict = Literal["pass", "fail", "not_exercised"]
InvalidCause = Literal["run", "nothing_exercised"]
Count = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Stretches = Annotated[
    list[list[Amount]], Field(description="Where it changed in the run: each stretch as [start, end, value].")
]


class ClassFigures(TypedDict):
    """One class at one port, as seen on the wires after the warm-up. What cannot be had is null."""

    offered_packets: Count
    sent_packets: Count
    dropped_packets: Count
    policed_packets: NotRequired[Annotated[Count, Field(description="Those dropped beyond `max_rate`.")]]
    marked_packets: Count
    loss: Share | None
    offered_bps: Amount
    throughput_bps: Amount
    charged_bps: NotRequired[
        Annotated[Amount, Field(description="The throughput with the link's framing, as floors count it.")]
    ]
    delay_mean_s: Amount | None
    delay_sd_s: NotRequired[Annotated[Amount | None, Field(description="The standard deviation: jitter.")]]
    delay_p50_s: Amount | None
    delay_p99_s: Amount | None
    delay_p999_s: Amount | None
    delay_max_s: Amount | None
    long_flows: NotRequired[
        Annotated[Count, Field(description="Greedy flows that ran for over half of the judged time.")]
    ]
    fairness: NotRequired[Annotated[Share | None, Field(description="Jain's index of their goodputs.")]]


_OfClass = TypedDict("_OfClass", {"class": str})


class Completion(_OfClass):
    """A class's transfers in one band of sizes. A time that the unfinished ones leave open is null."""

    size: Annotated[str, Field(description="`all`, or a band such as `10kB_100kB`.")]
    transfers: Count
    unfinished: Count
    mean_s: Amount | None
    p50_s: Amount | None
    p99_s: Amount | None


class Accounting(TypedDict):
    """One class's packets over the whole run, warm-up included, as two independent observers counted them."""

    wires: dict[str, int]
    registers: dict[str, int] | None


class PortFigures(TypedDict):
    """One managed port."""

    utilization: Share
    classes: dict[str, ClassFigures]
    link_bps: Annotated[Amount, Field(description="The mean after the warm-up.")]
    link_in_force: NotRequired[Stretches]
    service: str
    tolerance: dict[str, float]
    accounting: dict[str, Accounting]
    completion: NotRequired[list[Completion]]


class PathFigures(TypedDict):
    """One way that packets with a path budget took. A delay is the sum of a packet's waits."""

    ports: list[str]
    classes: dict[str, ClassFigures]


_GuaranteeKey = TypedDict("_GuaranteeKey", {"port": str, "class": str, "kind": str})


class Guarantee(_GuaranteeKey):
    """One promise at one port or at `path`, in seconds, bit/s, fractions or factors."""

    promised: float
    measured: float | None
    verdict: Verdict
    reason: str
    of: Annotated[str | None, Field(description="The other class of a ratio.")]
    relaxed_s: Annotated[Amount, Field(description="How long the controller relaxed it after the warm-up.")]
    in_force: NotRequired[Stretches]
    failed_s: NotRequired[
        Annotated[list[list[Amount]], Field(description="Of a `fail`: each stretch as [start, end].")]
    ]
    cause: NotRequired[Annotated[str, Field(description="Of a `fail`: the likely cause.")]]
    path: NotRequired[Annotated[list[str], Field(description="Of a path budget: the worst way's ports.")]]
    hop: NotRequired[Annotated[str, Field(description="Of a path budget's `fail`: where most of it went.")]]
    served: NotRequired[Annotated[Share, Field(description="Of a floor: the share of what was owed.")]]
    share_bps: NotRequired[Annotated[Amount, Field(description="Of a weight: the share that it gave.")]]
    late_packets: NotRequired[Count]
    within: NotRequired[Annotated[Share | None, Field(description="The share of sent packets not late.")]]
    windows_within: NotRequired[
        Annotated[Share | None, Field(description="The share of 0.5 s windows with the ratio within 10 %.")]
    ]


class RelaxationEntry(_GuaranteeKey):
    """A stretch of time in which the controller gave up a guarantee, and the measurement that forced it."""

    start_s: Amount
    end_s: Amount
    duration_s: Annotated[Amount, Field(description="The time relaxed between start_s and end_s.")]
    reason: str


HeavyHitter = TypedDict(
    "HeavyHitter",
    {
        "port": str,
        "flow": str,
        "class": str | None,
        "rate_bps": float | None,
        "window_packets": float | None,
        "rtt_s": float | None,
    },
    total=False,
)


class Calls(TypedDict):
    """The calls of one `voip` source, by the E-model. All but `mos_least` are means over the calls."""

    source: Count
    codec: str
    calls: Count
    mos: float
    mos_least: float
    mouth_to_ear_s: Amount
    loss: Share
    late: Annotated[Share, Field(description="The share of packets that missed the jitter buffer.")]


class ChangeEntry(TypedDict):
    """All that the scenario changed at one instant of the run."""

    at_s: Amount
    set: dict[str, Any]


class LawFile(TypedDict):
    """The user's own law that steered the run."""

    file: str
    sha256: str | None


class Fallback(TypedDict):
    """The real-time run that `--target auto` gave up before this one."""

    target: str
    reason: str


@with_config(ConfigDict(extra="allow", title="p4qos summary", allow_inf_nan=False))
class Summary(TypedDict):
    """The results of one run. A target or a service may add entries of its own."""

    format: Literal[1]
    name: str
    target: str
    clock: NotRequired[
        Annotated[Clock, Field(description="Release 0.1.0 left it out: virtual on sim, and otherwise real.")]
    ]
    fallback: NotRequired[Fallback]
    verdict: Literal["pass", "fail", "invalid"]
    invalid: Annotated[list[str], Field(description="Why the run proves nothing; empty if it is valid.")]
    invalid_cause: NotRequired[
        Annotated[
            InvalidCause | None,
            Field(description="`run` if the figures cannot be trusted; `nothing_exercised` if they can."),
        ]
    ]
    warnings: NotRequired[Annotated[list[str], Field(description="What was said about the run's input.")]]
    utilization: Share
    classes: dict[str, ClassFigures]
    ports: Annotated[dict[str, PortFigures], Field(min_length=1)]
    paths: NotRequired[dict[str, PathFigures]]
    guarantees: list[Guarantee]
    relaxations: list[RelaxationEntry]
    changes: NotRequired[list[ChangeEntry]]
    heavy_hitters: NotRequired[list[HeavyHitter]]
    voice: NotRequired[list[Calls]]
    tcp: NotRequired[
        Annotated[
            dict[str, dict[str, list[float]]], Field(description="By flow, columns of its sender's state.")
        ]
    ]
    tc: NotRequired[
        Annotated[dict[str, list[str]], Field(description="By port, the commands that set up Linux's queue.")]
    ]
    duration_s: Annotated[float, Field(gt=0)]
    warmup_s: Amount
    rates_count: Annotated[str, Field(description="The layer that rates and sizes count.")]
    scenario: Annotated[dict[str, Any], Field(description="Resolved; see scenario.schema.json.")]
    seed: int
    versions: dict[str, str]
    program_hash: str
    own_program: Annotated[str | None, Field(description="The folder that --program named.")]
    law: LawFile | None
    tofino_model: NotRequired[
        Annotated[bool, Field(description="Simulated with Tofino's gate and rounding.")]
    ]


def faults_of(summary: Summary) -> list[str]:
    """Why a run's figures cannot be trusted. Those of a run that only exercised no guarantee can."""
    return [] if summary.get("invalid_cause") == "nothing_exercised" else summary["invalid"]


def venue_of(summary: Summary) -> Venue:
    target = summary["target"]
    return Venue(target, summary.get("clock", "virtual" if target == SIM.name else "real"))


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TypeAdapter(Summary).json_schema()}
