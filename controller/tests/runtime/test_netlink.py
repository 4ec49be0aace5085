"""The HTB scheduler's requests, with a stand-in for the kernel's socket."""

import errno
import os
from unittest import mock

from p4qos._control.commands import QueueSetting
from p4qos._linux import netlink
from p4qos._linux.htb import HtbScheduler
from p4qos._pipeline.wire import ROWS

SEND_BUFFER_BYTES = 212_992  # Linux's default


def bytes_to_set_the_queues(monkeypatch, ports):
    sent = []

    def send(message):
        if len(message) > SEND_BUFFER_BYTES:
            raise OSError(errno.EMSGSIZE, os.strerror(errno.EMSGSIZE))
        sent.append(len(message))

    kernel = mock.Mock(send=send, recv=mock.Mock(side_effect=BlockingIOError))
    monkeypatch.setattr(netlink, "_within", lambda namespace, work: kernel)
    monkeypatch.setattr(netlink.Netlink, "index", lambda self, name: 1)
    with HtbScheduler(dict.fromkeys(range(ports), "queue")) as scheduler:
        for port in range(ports):
            scheduler.configure(port, 10e6, 100_000)
        sent.clear()
        queues = [QueueSetting(queue, 0, 1e5, 3000, 9e6) for queue in range(16)]
        scheduler.update(dict.fromkeys(range(ports), queues))
    return sum(sent)


def test_the_queues_of_every_port_that_a_switch_can_manage_are_set_in_one_update(monkeypatch):
    for_all = bytes_to_set_the_queues(monkeypatch, ROWS)
    assert for_all == ROWS * bytes_to_set_the_queues(monkeypatch, 1) > SEND_BUFFER_BYTES
