"""Builds a topology in Mininet: hosts, cables and queue loops. It must run in a sandbox."""

from __future__ import annotations

from collections.abc import Collection

from p4qos._lab.devices import MAX_NAME, Devices
from p4qos._lab.job import Needs
from p4qos._lab.loop import TAGS_BYTES, LoopDevices, QdiscDevices, add_loop, add_qdisc_loop, loop_devices
from p4qos._lab.nodes import Lab
from p4qos._lab.sandbox import network_of
from p4qos._policy.scenario import Cable, End, Host, Topology

_HOST_SETTINGS: dict[str, int | str] = {
    "ipv4/tcp_congestion_control": "reno",  # a source chooses its own; this is for what a user starts
    "ipv4/tcp_ecn": 2,  # agree when asked
    "ipv4/tcp_ecn_fallback": 0,  # a lost SYN must not turn ECN off
    "ipv4/tcp_no_metrics_save": 1,  # no flow learns from an earlier one
    "ipv4/tcp_max_tw_buckets": 0,  # a port is free again at once
    "ipv4/tcp_rmem": "4096 1048576 16777216",  # only the congestion window limits a flow
    "ipv4/tcp_wmem": "4096 262144 16777216",
    "ipv4/ip_unprivileged_port_start": 0,
    "ipv4/ip_forward": 0,
}
_QUIET_IPV6 = {"addr_gen_mode": 1, "accept_ra": 0, "dad_transmits": 0, "mldv2_unsolicited_report_interval": 1}


class Network:
    """The switches' devices are all in this process's namespace. `delay_plan` is for p4qos-delay."""

    def __init__(self, topology: Topology, needs: Needs, with_qdiscs: Collection[End] = ()) -> None:
        self.mininet = Lab()
        self.delay_plan: list[str] = []
        self.indexes: dict[str, int] = {}  # of every device, in its own namespace
        self._needs = needs
        self._hosts = {host.name: host for host in topology.hosts}
        names = [*self._hosts, *topology.switches]
        fits = MAX_NAME - len("-eth64")
        self._labels = {name: name if len(name) <= fits else f"_{names.index(name)}" for name in names}
        for name in self._hosts:
            self.mininet.addHost(name)
        for name in topology.switches:
            self.mininet.addSwitch(name)
        with Devices() as devices:
            for cable in topology.cables:
                self._add_cable(devices, cable)
            for end in topology.managed:
                if end in with_qdiscs:
                    add_qdisc_loop(devices, self.loop(end), self.qdisc(end), needs.mtu)
                    self.indexes |= {name: devices.index(name) for name in self.qdisc(end)}
                else:
                    add_loop(devices, self.loop(end), needs.mtu)
                self.indexes |= {name: devices.index(name) for name in self.loop(end)}
        for host in topology.hosts:
            with Devices(self.namespace(host.name)) as devices:
                self._set_up_host(devices, host)

    def device(self, end: End) -> str:
        return f"{self._labels[end.node]}-eth{end.port}"

    def loop(self, end: End) -> LoopDevices:
        return loop_devices(self._labels[end.node], end.port)

    def qdisc(self, end: End) -> QdiscDevices:
        return QdiscDevices(*(f"{self._labels[end.node]}-{role}{end.port}" for role in "kt"))

    def namespace(self, host: str) -> str:
        return network_of(self.mininet[host].pid)

    def _add_cable(self, devices: Devices, cable: Cable) -> None:
        a, b = sorted((cable.a, cable.b), key=lambda end: end.node in self._hosts)  # a host comes last
        mtu = self._needs.mtu + TAGS_BYTES
        pid = self.mininet[b.node].pid if b.node in self._hosts else None
        here = [self.device(a)] if pid else [self.device(a), self.device(b)]
        flow_delays_s = self._needs.flow_delays_s.get(b.node, {})
        if cable.delay_s or flow_delays_s:
            near, far = (f"{self._labels[end.node]}-d{end.port}" for end in (a, b))
            devices.create_pair(near, self.device(a), mtu)
            devices.create_pair(far, self.device(b), mtu, pid)
            here += [near, far]
            common_s = self._needs.common_delays_s.get(b.node, 0.0)
            lane = f"lane {{}} {{}} {mtu} {{}}".format
            self.delay_plan.append(lane(devices.index(near), devices.index(far), cable.delay_s + common_s))
            self.delay_plan += [
                f"flow {sport} {dport} {delay_s - common_s}"
                for (sport, dport), delay_s in flow_delays_s.items()
            ]
            if cable.delay_s:
                self.delay_plan.append(lane(devices.index(far), devices.index(near), cable.delay_s))
            else:
                devices.pass_on(far, near)
        else:
            devices.create_pair(self.device(a), self.device(b), mtu, pid)
        for name in here:
            devices.set_up(name)
            self.indexes[name] = devices.index(name)

        host = self._hosts.get(b.node)
        names = {"intfName1": self.device(a), "intfName2": self.device(b)}
        addresses = {"addr2": host.mac, "params2": {"ip": host.ipv4}} if host else {}
        self.mininet.addLink(a.node, b.node, a.port, b.port, **names, **addresses)

    def _set_up_host(self, devices: Devices, host: Host) -> None:
        name = self.device(End(host.name, 0))
        self.indexes[name] = devices.index(name)
        ipv6 = host.name in self._needs.ipv6_hosts
        for setting, value in _HOST_SETTINGS.items():
            devices.sysctl(setting, value)
        for setting, value in {**_QUIET_IPV6, "disable_ipv6": int(not ipv6)}.items():
            devices.sysctl(f"ipv6/conf/{name}/{setting}", value)
        devices.set_state("lo", "up")
        devices.set_up(name, address=host.mac, mtu=self._needs.mtu, gso_max_segs=1)
        devices.add_address(name, host.ipv4)
        if ipv6:
            devices.add_address(name, host.ipv6)
        for near, far in self._needs.neighbours:
            if near == host.name:
                other = self._hosts[far]
                for address in (other.ipv4, other.ipv6) if ipv6 else (other.ipv4,):
                    devices.add_neighbour(name, address, other.mac)
