"""What can run the P4 program: one record for each target. `--help` imports this, so it imports nothing."""

from typing import Literal, NamedTuple

Clock = Literal["real", "virtual"]
CLOCKS: tuple[Clock, ...] = ("real", "virtual")


class Target(NamedTuple):
    name: str
    method: str  # how a report says that its figures came about
    #: What drives it: the simulator, a Mininet lab, or only `control`.
    setting: Literal["simulator", "lab", "hardware"]
    clock: Clock  # unless the user asks for another
    executable: str | None = None  # of a software switch that the user installs


BMV2 = Target("bmv2", "measured in real time on BMv2", "lab", "real", executable="simple_switch_grpc")
EMBEDDED = Target("embedded", "measured in real time on the embedded switch", "lab", "real")
SIM = Target("sim", "simulated on a virtual clock", "simulator", "virtual")
TOFINO = Target("tofino", "measured", "hardware", "real")

AUTO = "auto"
TARGETS = {target.name: target for target in (BMV2, EMBEDDED, SIM, TOFINO)}

#: The names of those that run a scenario, in the order in which `auto` tries them.
RUNNABLE = tuple(name for name, target in TARGETS.items() if target.setting != "hardware")
IN_LAB = tuple(name for name, target in TARGETS.items() if target.setting == "lab")
CONTROLLABLE = tuple(name for name, target in TARGETS.items() if target.setting != "simulator")
#: Those on which the project's own executor runs the program.
ON_EXECUTOR = tuple(name for name in RUNNABLE if TARGETS[name].executable is None)


class Venue(NamedTuple):
    """Where a run takes place."""

    target: str
    clock: Clock

    @property
    def in_guest(self) -> bool:
        """Whether it is a lab inside User-Mode Linux."""
        return self.clock == "virtual" and self.target in IN_LAB

    @property
    def method(self) -> str:
        method = TARGETS[self.target].method if self.target in TARGETS else "measured"
        return method.replace("in real time", "in Linux's virtual time") if self.in_guest else method

    def __str__(self) -> str:
        return f"{self.target} with a virtual clock" if self.in_guest else self.target


ON_SIM = Venue(SIM.name, SIM.clock)
