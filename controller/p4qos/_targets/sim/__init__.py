"""The `sim` target: the compiled program and the real control loop on a virtual clock."""

from p4qos._targets.sim.simulation import Simulation

__all__ = ["Simulation"]
