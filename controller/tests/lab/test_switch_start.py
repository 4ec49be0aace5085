"""BMv2 listens for Thrift before it can serve the lab's call. A stand-in draws that moment out."""

import socket
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from p4qos._errors import RunError
from p4qos._lab import switch
from p4qos._lab.process import Process

REPLY, EXCEPTION, HANG_UP = bytes.fromhex("80010002"), bytes.fromhex("80010003"), b""


@contextmanager
def thrift_server(answers):
    """Gives its port and the calls that it has had. The last answer repeats."""
    calls = []

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    calls.append(connection.recv(4096))
                    connection.sendall(answers[min(len(calls), len(answers)) - 1])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=serve)
        server.start()
        try:
            yield listener.getsockname()[1], calls
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            server.join()


def stand_in(code="input()"):
    return Process("the switch", [sys.executable, "-c", code], talks=True)


def test_the_call_is_repeated_until_the_service_is_there():
    with stand_in() as process, thrift_server([EXCEPTION, HANG_UP, EXCEPTION, REPLY]) as (port, calls):
        switch.deepen_queues(process, port)
    assert len(calls) == 4
    assert b"set_all_egress_queue_depths" in calls[-1]


def test_a_switch_that_never_serves_it_is_named(monkeypatch):
    monkeypatch.setattr(switch, "START_TIMEOUT_S", 1)
    with (
        stand_in() as process,
        thrift_server([EXCEPTION]) as (port, _),
        pytest.raises(RunError, match="the switch refused to deepen its queues"),
    ):
        switch.deepen_queues(process, port)


def test_a_switch_that_ends_meanwhile_is_reported_with_its_last_words():
    with (
        stand_in("raise SystemExit('no such device')") as process,
        thrift_server([EXCEPTION]) as (port, _),
        pytest.raises(RunError, match="ended with status 1: no such device"),
    ):
        switch.deepen_queues(process, port)
