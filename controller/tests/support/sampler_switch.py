"""A switch process with embedded/sampler loaded, and a client that hides nothing of P4Runtime."""

import json
import os
import queue
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
import pytest
from finsy.proto import U128, p4i, p4r, p4r_grpc, rpc_status
from google.protobuf import json_format

from p4qos._lab.sandbox import sandboxed
from p4qos._targets import embedded
from support.processes import eventually

SAMPLER = Path(__file__).parents[1] / "embedded" / "sampler"
CPU_PORT = 510
TIMEOUT_S = 30
INSERT, MODIFY, DELETE = p4r.Update.INSERT, p4r.Update.MODIFY, p4r.Update.DELETE
OK = grpc.StatusCode.OK
CODES = {code.value[0]: code for code in grpc.StatusCode}
SET = p4r.SetForwardingPipelineConfigRequest

P4INFO = json_format.Parse((SAMPLER / "sampler.p4info.json").read_text(), p4i.P4Info(), True)
IDS = {
    each.preamble.alias: each.preamble.id
    for kind in ("tables", "actions", "counters", "meters", "registers", "digests")
    for each in getattr(P4INFO, kind)
}


def number(value):
    return value.to_bytes((value.bit_length() + 7) // 8 or 1)


def frame(dst=1, src=2, ether_type=0x1234, size=60):
    header = dst.to_bytes(6) + src.to_bytes(6) + ether_type.to_bytes(2)
    return header + (bytes(range(256)) * 64)[: size - len(header)]


def entry(table, match=(), action=None, *params, **fields):
    """`match` has one P4Runtime FieldMatch, as a dict, for each field in order; None leaves a field out."""
    built = p4r.TableEntry(table_id=IDS[table], **fields)
    for field_id, field in enumerate(match, 1):
        if field is not None:
            built.match.add(field_id=field_id, **field)
    if action:
        built.action.action.action_id = IDS[action]
        for param_id, value in enumerate(params, 1):
            built.action.action.params.add(param_id=param_id, value=number(value))
    return p4r.Entity(table_entry=built)


def exact(value):
    return {"exact": {"value": number(value)}}


def tagged(tag, action=None, *params, **fields):
    return entry("exact_tag", [exact(tag)], action, *params, **fields)


def group(group_id, *replicas):
    members = [{"egress_port": port, "instance": instance} for port, instance in replicas]
    built = {"multicast_group_id": group_id, "replicas": members}
    return p4r.Entity(packet_replication_engine_entry={"multicast_group_entry": built})


def status_of(call):
    with pytest.raises(grpc.RpcError) as raised:
        call()
    return raised.value.code()


class Controller:
    """Opens a stream unless `election_id` is None, and reads it unless `reads` is false."""

    def __init__(self, switch, election_id, *, reads=True, device_id=1):
        self.channel = grpc.insecure_channel(switch.address, [("grpc.use_local_subchannel_pool", 1)])
        self.stub = p4r_grpc.P4RuntimeStub(self.channel)
        self.sender = {"device_id": device_id}
        self._requests, self._responses = queue.SimpleQueue(), queue.SimpleQueue()
        if election_id is not None:
            self.stream = self.stub.StreamChannel(iter(self._requests.get, None))
            self.arbitrate(election_id)
            if reads:
                threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        self.channel.close()

    def hang_up(self):
        self._requests.put(None)

    def _read(self):
        try:
            for response in self.stream:
                self._responses.put(response)
            self._responses.put(None)
        except grpc.RpcError as error:
            self._responses.put(error)

    def send(self, **update):
        self._requests.put(p4r.StreamMessageRequest(**update))

    def next(self):
        """The next message on the stream, or None at its end."""
        response = self._responses.get(timeout=TIMEOUT_S)
        if isinstance(response, Exception):
            raise response
        return response

    def arbitrate(self, election_id):
        self.sender["election_id"] = U128.encode(election_id)
        self.send(arbitration=self.sender)

    def verdict(self):
        update = self.next().arbitration
        return CODES[update.status.code], U128.decode(update.election_id)

    def load(self, action=SET.VERIFY_AND_COMMIT, *, cookie=1, p4info=P4INFO, program=None):
        program = program or (SAMPLER / "sampler.json").read_bytes()
        config = {"p4info": p4info, "p4_device_config": program, "cookie": {"cookie": cookie}}
        self.stub.SetForwardingPipelineConfig(SET(**self.sender, action=action, config=config))

    def write(self, kind, *entities):
        updates = [{"type": kind, "entity": entity} for entity in entities]
        self.stub.Write(p4r.WriteRequest(**self.sender, updates=updates))

    def outcomes(self, kind, *entities):
        """The status of each update in a batch that must fail."""
        with pytest.raises(grpc.RpcError) as raised:
            self.write(kind, *entities)
        assert raised.value.code() == grpc.StatusCode.UNKNOWN
        status = rpc_status.Status.FromString(
            dict(raised.value.trailing_metadata())["grpc-status-details-bin"]
        )
        return [CODES[p4r.Error.FromString(detail.value).canonical_code] for detail in status.details]

    def read(self, *entities):
        request = p4r.ReadRequest(device_id=1, entities=entities)
        return [entity for response in self.stub.Read(request) for entity in response.entities]

    def packet_out(self, payload, tag=0, port=CPU_PORT):
        metadata = [{"metadata_id": 1, "value": number(port)}, {"metadata_id": 2, "value": number(tag)}]
        self.send(packet={"payload": payload, "metadata": metadata})

    def packet_in(self):
        packet = self.next().packet
        values = [int.from_bytes(each.value) for each in packet.metadata]
        return dict(zip(("port", "colour", "result"), values, strict=True), payload=packet.payload)

    def echo(self, tag=0, **fields):
        """What the program makes of a packet-out."""
        self.packet_out(frame(**fields), tag)
        return self.packet_in()


class SwitchProcess:
    def __init__(self, folder):
        self.address = f"unix:{folder}/grpc"
        self.stats_file = Path(folder, "stats.json")
        self.wires = {}
        self.popen = self.pidfd = None

    def signal(self, number):
        signal.pidfd_send_signal(self.pidfd, number)

    @contextmanager
    def paused(self):
        pid = Path(f"/proc/self/fdinfo/{self.pidfd}").read_text().partition("Pid:")[2].split()[0]
        self.signal(signal.SIGSTOP)
        eventually(
            lambda: all("State:\tT" in file.read_text() for file in Path("/proc", pid).glob("task/*/status"))
        )
        yield
        self.signal(signal.SIGCONT)

    def statistics(self):
        self.stats_file.unlink(missing_ok=True)
        self.signal(signal.SIGUSR1)
        eventually(self.stats_file.exists)
        return json.loads(self.stats_file.read_text())

    @contextmanager
    def primary(self):
        """A controller of the switch, with the program freshly loaded."""
        with Controller(self, time.monotonic_ns()) as controller:
            assert controller.verdict()[0] == OK
            controller.load()
            yield controller
            controller.hang_up()
            while controller.next() is not None:  # so that the switch has seen it go
                pass


def _accepts(switch, folder):
    assert switch.popen.poll() is None, "the switch ended"
    with socket.socket(socket.AF_UNIX) as trial:
        return trial.connect_ex(f"{folder}/grpc") == 0


@contextmanager
def started(target="embedded", *options, ports=0, program="--no-p4"):
    """The switch is in a sandbox if it has ports, or is BMv2 with its open Thrift server."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        switch = SwitchProcess(folder)
        command = [*embedded.command(), "--stats-file", str(switch.stats_file)]
        if target == "bmv2":
            command = ["simple_switch_grpc"]
        command += [word for port in range(1, ports + 1) for word in ("-i", f"{port}@port{port}")]
        command += ["--device-id", "1", str(program), "--", "--cpu-port", str(CPU_PORT)]
        command += ["--grpc-server-addr", switch.address, *map(str, options)]
        ours, theirs = map(stack.enter_context, socket.socketpair())
        if ports:
            script = str(Path(__file__).with_name("wiring.py"))
            command = [sys.executable, "-P", script, str(theirs.fileno()), str(ports), *command]
        if ports or target == "bmv2":
            command = sandboxed(command)
        switch.popen = stack.enter_context(subprocess.Popen(command, pass_fds=[theirs.fileno()]))
        stack.callback(switch.popen.terminate)
        theirs.close()
        descriptors = socket.recv_fds(ours, 16, 16)[1] if ports else [os.pidfd_open(switch.popen.pid)]
        switch.pidfd = descriptors[0]
        stack.callback(os.close, switch.pidfd)
        for port, descriptor in enumerate(descriptors[1:], 1):
            switch.wires[port] = stack.enter_context(socket.socket(fileno=descriptor))
            switch.wires[port].settimeout(TIMEOUT_S)
        eventually(lambda: _accepts(switch, folder))
        yield switch
