"""`p4qos loop up` and `p4qos loop down`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from p4qos._errors import InputError, RunError

if TYPE_CHECKING:
    from p4qos._lab.devices import Devices

command = typer.Typer(help="Set up or remove the queue loop of your own switch.", rich_markup_mode=None)

Ports = Annotated[list[int], typer.Argument(metavar="PORT...", min=0, max=309, help="The managed ports.")]
Name = Annotated[str, typer.Option(help="The switch's name, which starts the names of the devices.")]
Netns = Annotated[str | None, typer.Option(metavar="NAME|PATH", help="The switch's network namespace.")]


@command.command()
def up(
    ports: Ports,
    name: Name = "s1",
    netns: Netns = None,
    mtu: Annotated[int, typer.Option(min=68, max=65000, help="That of the switch's other ports.")] = 1500,
) -> None:
    """Make the devices through which a port's packets are queued, and say how to give them to the switch.

    A loop that is already there is left as it is.
    """
    import shlex

    from p4qos._lab.loop import ensure_loop, loop_devices
    from p4qos._targets.attachment import default_loop

    loops = {default_loop(name, port): loop_devices(name, port) for port in ports}
    with _devices(netns) as devices:
        for loop, names in loops.items():
            state = "made" if ensure_loop(devices, names, mtu) else "already there"
            print(f"{name}:{loop.port}: queue loop {state}")
    added = [
        pair
        for loop, names in loops.items()
        for pair in ((loop.loop_out, names.out), (loop.loop_in, names.back))
    ]
    print("Start the switch with these ports as well:")
    print("  " + " ".join(f"-i {port}@{device}" for port, device in added))
    print("or add them to a running BMv2 in simple_switch_CLI:")
    print("\n".join(f"  port_add {device} {port}" for port, device in added))
    options = [f"--manage {loop.port}" for loop in loops] + (
        [f"--netns {shlex.quote(netns)}"] if netns else []
    )
    print(
        f"Then steer it:\n  p4qos control POLICY --switch {name}=HOST:PORT --ports PORTS {' '.join(options)}"
    )


@command.command()
def down(ports: Ports, name: Name = "s1", netns: Netns = None) -> None:
    """Remove a port's queue loop. No other device is touched, whatever its name."""
    from p4qos._lab.loop import loop_devices, remove_loop

    loops = {port: loop_devices(name, port) for port in ports}
    with _devices(netns) as devices:
        for port, names in loops.items():
            print(
                f"{name}:{port}: {'queue loop removed' if remove_loop(devices, names) else 'no queue loop'}"
            )


@contextmanager
def _devices(netns: str | None) -> Iterator["Devices"]:
    from p4qos._lab.devices import Devices
    from p4qos._linux.netlink import namespace_path

    path = None if netns is None else namespace_path(netns)
    with ExitStack() as stack:
        try:
            devices = stack.enter_context(Devices(path))
        except PermissionError:
            raise RunError(f"not permitted to enter the namespace {netns}", fix="run it with sudo") from None
        except OSError as error:
            cause = f"{netns} is not a network namespace: {error.strerror}"
            raise InputError(cause, fix="give a name from `ip netns`, or /proc/PID/ns/net") from None
        yield devices
