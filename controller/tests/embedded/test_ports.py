import fcntl
import struct
import time

import pytest

from support.processes import eventually
from support.sampler_switch import (
    CPU_PORT,
    INSERT,
    Controller,
    entry,
    exact,
    frame,
    group,
    started,
)

pytestmark = pytest.mark.realtime

RING_FRAMES = 4096
TURN_FRAMES = 32


@pytest.fixture(scope="module")
def switch():
    with started(ports=3) as process:
        yield process


def wire(port, to, also_to_controller=0):
    return entry("wire", [exact(port)], "send", to, also_to_controller)


def growth(switch, before, port, count):
    return switch.statistics()["ports"][str(port)][count] - before["ports"][str(port)][count]


def set_link(switch, name, up):
    fcntl.ioctl(switch.wires[1], 0x8914, struct.pack("16sH22x", name.encode(), up))  # SIOCSIFFLAGS


@pytest.mark.parametrize("size", [14, 60, 1514, 1970, 1990, 2048, 9014])
def test_a_frame_of_any_size_crosses_unchanged(switch, controller, size):
    controller.write(INSERT, wire(1, 2))
    switch.wires[1].send(frame(size=size))
    assert switch.wires[2].recv(10_000) == frame(size=size)


@pytest.mark.parametrize("tags", ["81000000", "8100e00a", "88a80064 8100000a"])
@pytest.mark.parametrize("size", [60, 5000])
def test_the_program_sees_the_tag_that_the_kernel_strips(switch, controller, tags, size):
    sent = frame()[:12] + bytes.fromhex(tags) + frame(size=size)[12:]
    switch.wires[1].send(sent)
    assert controller.packet_in() == {"port": 1, "colour": 0, "result": 0, "payload": sent}


def test_what_leaves_by_a_port_does_not_come_in_by_it(switch, controller):
    controller.packet_out(frame(src=1), port=2)
    assert switch.wires[2].recv(100) == frame(src=1)
    switch.wires[2].send(frame(src=2))
    assert controller.packet_in()["payload"] == frame(src=2)


def test_frames_that_the_kernel_drops_are_counted(switch, controller):
    controller.write(INSERT, wire(1, 9))
    before = switch.statistics()
    sent = RING_FRAMES + 100
    with switch.paused():
        for _ in range(sent):
            switch.wires[1].send(frame())
    eventually(
        lambda: growth(switch, before, 1, "received") + growth(switch, before, 1, "receive_dropped") == sent
    )
    assert growth(switch, before, 1, "receive_dropped") == 100


def test_a_backlog_on_one_port_does_not_hold_up_another(switch, controller):
    with switch.paused():
        for port in [1] * 500 + [3]:
            switch.wires[port].send(frame())
    order = [controller.packet_in()["port"] for _ in range(501)]
    assert order.index(3) <= TURN_FRAMES


def test_a_link_that_goes_down_costs_no_cpu_and_comes_back(switch, controller):
    controller.write(INSERT, wire(1, 2))
    set_link(switch, "port2", 0)
    before = switch.statistics()
    switch.wires[1].send(frame(src=66))
    eventually(lambda: growth(switch, before, 2, "send_dropped") == 1)
    before = switch.statistics()
    time.sleep(0.3)  # the span that is measured
    assert switch.statistics()["cpu_s"] - before["cpu_s"] < 0.05
    set_link(switch, "port2", 1)
    # The kernel loses what is sent before it has noticed the carrier.
    eventually(lambda: switch.wires[2].send(frame(src=7)) and growth(switch, before, 2, "received"))
    assert controller.packet_in()["payload"] == frame(src=7)


def test_forwarding_goes_on_while_the_controller_does_not_read(switch, controller):
    controller.write(INSERT, wire(1, 2, also_to_controller=1), group(1, (2, 0), (CPU_PORT, 0)))
    before, jumbo = switch.statistics()["packet_in_dropped"], frame(size=9000)

    def forwards_until_packet_ins_are_dropped():
        for _ in range(500):
            switch.wires[1].send(jumbo)
            assert switch.wires[2].recv(10_000) == jumbo
        return switch.statistics()["packet_in_dropped"] > before + 500

    with Controller(switch, 1 << 100, reads=False) as frozen:
        controller.verdict()
        eventually(forwards_until_packet_ins_are_dropped)
        assert len(frozen.read(entry("wire"))) == 1
