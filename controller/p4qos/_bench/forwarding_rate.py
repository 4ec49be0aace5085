"""The highest packet rate that a software switch forwards without loss, through both passes.

    sender -> port 1 -> port 102 -> a bare veth pair -> port 202 -> port 2 -> counter

A trial passes if every frame has come out soon after the last was sent, so a deep buffer gains nothing.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from p4qos._bench.workloads import FRAME_BYTES
from p4qos._control.commands import Commands, ManagedPort, SwitchLayout
from p4qos._control.steering import Steering
from p4qos._errors import Error, RunError
from p4qos._lab.devices import Devices
from p4qos._lab.priority import cpu_s
from p4qos._lab.sandbox import sandboxed
from p4qos._lab.switch import running_switch
from p4qos._packets.described import described_frame
from p4qos._pipeline.entities import Entity
from p4qos._pipeline.program import Program, load_program
from p4qos._policy.load import load_policy
from p4qos._softswitch import Pacer
from p4qos._targets.p4runtime.blocking import BlockingClient
from p4qos._targets.p4runtime.endpoint import Endpoint

IN_PORT, OUT_PORT, LOOP_OUT, LOOP_IN = 1, 2, 102, 202
#: Names the rate at which one thread sends into a veth that nobody reads. A switch sends twice a packet.
VETH = "veth"

_DSCPS = (46, 34, 18, 0)
_RECEIVER = "02:00:00:00:00:02"  # that of a described frame
_FIRST_PPS = 2000.0
_UNREACHABLE_PPS = 1e8
_BISECTIONS = 4
_GRACE_S = 0.05
_ON_PACE = 0.98


class Rate(NamedTuple):
    loss_free_pps: float
    switch_cpu_us_per_packet: float  # at that rate; for VETH, the sender's


def measure(target: str, seconds: float, bare: Program | None = None) -> dict[str, Rate]:
    """The rates of VETH and of the target, which takes about fifteen trials of `seconds`.

    A `bare` program gets no entries. Without one, the shipped program gets a four-class policy's.
    """
    request = (target, seconds, bare or load_program(), [] if bare else _setup())
    command = sandboxed([sys.executable, "-P", "-m", __name__])
    result = subprocess.run(command, input=pickle.dumps(request), capture_output=True, check=False)
    if result.returncode:
        raise RunError(
            f"the packet rate could not be measured: {result.stderr.decode(errors='replace').strip()}"
        )
    return {target: Rate(*values) for target, values in pickle.loads(result.stdout).items()}


def _setup() -> list[Entity]:
    classes: dict[str, object] = {f"dscp{dscp}": {"match": {"dscp": dscp}} for dscp in _DSCPS[:-1]}
    classes["rest"] = {"default": True}
    link = {"rate": "10Gbit", "buffer": "20000 packets"}  # so that the program itself drops nothing
    policy = load_policy({"link": link, "service": "priority", "classes": classes})
    managed = ManagedPort(OUT_PORT, LOOP_OUT, LOOP_IN)
    layout = SwitchLayout("s1", (IN_PORT, OUT_PORT), (managed,), {_RECEIVER: OUT_PORT})
    return Steering(policy, layout).setup().writes


def _arrived() -> int:
    lines = Path("/proc/net/dev").read_text().splitlines()
    return next(int(line.split(":")[1].split()[1]) for line in lines if line.lstrip().startswith("counter:"))


def _trial(pacer: Pacer, frames: list[bytes], pid: int, rate_pps: float, seconds: float) -> Rate | None:
    before, cpu_before_s = _arrived(), cpu_s(pid)
    sent = pacer.send(frames, rate_pps, seconds)
    time.sleep(_GRACE_S)
    last = _arrived()
    if last - before == sent >= _ON_PACE * rate_pps * seconds:
        return Rate(sent / seconds, (cpu_s(pid) - cpu_before_s) / sent * 1e6)
    while True:  # what is still inside must not count towards the next trial
        time.sleep(4 * _GRACE_S)
        if last == (last := _arrived()):
            return None


def _search(pacer: Pacer, frames: list[bytes], pid: int, seconds: float) -> Rate:
    """Doubles the rate until a trial fails, and then bisects. One stall of the host is given a second try."""
    best, low, high, bisections = Rate(0.0, 0.0), 0.0, None, 0
    while bisections < _BISECTIONS:
        rate_pps = max(2 * low, _FIRST_PPS) if high is None else (low + high) / 2
        bisections += high is not None
        if passed := _trial(pacer, frames, pid, rate_pps, seconds) or _trial(
            pacer, frames, pid, rate_pps, seconds
        ):
            best, low = passed, rate_pps
        else:
            high = rate_pps
    return best


def _one_hop(pacer: Pacer, frames: list[bytes], seconds: float) -> Rate:
    cpu_before_s = time.thread_time()
    sent = pacer.send(frames, _UNREACHABLE_PPS, seconds)
    return Rate(sent / seconds, (time.thread_time() - cpu_before_s) / sent * 1e6)


def _measure_here(target: str, seconds: float, program: Program, entities: list[Entity]) -> dict[str, Rate]:
    with Devices() as devices:
        for pair in (("sender", "in"), ("loop_out", "loop_in"), ("out", "counter")):
            devices.add_pair(*pair, mtu=FRAME_BYTES + 100)
    ports = {IN_PORT: "in", OUT_PORT: "out", LOOP_OUT: "loop_out", LOOP_IN: "loop_in"}
    pacer = Pacer("sender")
    frames = [described_frame([f"dscp={dscp}", f"length={FRAME_BYTES}"]).data for dscp in _DSCPS]
    rates = {VETH: _one_hop(pacer, frames, seconds)}
    with running_switch(target, ports) as switch:
        with BlockingClient(Endpoint(switch.address), program) as client:
            client.load_pipeline()
            client.apply(Commands(writes=entities))
        rates[target] = _search(pacer, frames, switch.process.popen.pid, seconds)
    return rates


def _main() -> None:
    try:
        rates = _measure_here(*pickle.load(sys.stdin.buffer))
    except Error as error:
        sys.exit(str(error))
    pickle.dump({target: tuple(rate) for target, rate in rates.items()}, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
