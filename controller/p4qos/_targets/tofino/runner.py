"""Keeps one Tofino steered, through its restarts and changes of policy."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from p4qos._control.commands import Batch, Commands, Listener
from p4qos._control.steering import Steering
from p4qos._errors import Error, InputError
from p4qos._laws.base import Decision, Law, Sample
from p4qos._pipeline.flows import FlowEvent, NewFlow
from p4qos._pipeline.wire import STATION_DIGEST
from p4qos._policy.model import Policy
from p4qos._targets.status import SwitchStatus
from p4qos._targets.tofino.bfrt import BfRuntime, Unreachable
from p4qos._targets.tofino.fit import fit
from p4qos._targets.tofino.flows import FlowDigests
from p4qos._targets.tofino.site import Site
from p4qos._targets.tofino.snapshots import Snapshots
from p4qos._targets.tofino.switch import Switch
from p4qos._targets.tofino.traffic_manager import check_link

_STATIONS = "stations"  # the digest in p4src/tna/bridge.p4
_MOST_MESSAGES = 64  # of digests in one step, so that they cannot hold up the steering
_RETRY_S = 1.0
_SILENT_S = 1.0
_DIGEST_WAIT_S = 1e-4  # the client gives up before it looks if this is 0

_log = logging.getLogger("p4qos")


def steering_for(
    policy: Policy, site: Site, law: type[Law] | None, listener: Listener | None = None
) -> Steering:
    """Raises an InputError if the switch cannot take the policy."""
    if refused := fit(policy, site.chip).unsupported:
        raise InputError(f"the policy does not fit {site.chip.name}: {refused[0]}", fix="change that value")
    steering = Steering(
        policy, site.layout, listener=listener, law=law, gate="meter", filter_buckets=site.chip.filter_buckets
    )
    for number, link in steering.links.items():
        check_link(site.ports[number], link)
    return steering


class Digests(NamedTuple):
    stations: list[tuple[int, int]]  # address and port
    flows: list[NewFlow | FlowEvent]


class Session:
    """One connection. Its methods block, so the runner calls them on another thread, one at a time."""

    def __init__(self, site: Site) -> None:
        self.connection = BfRuntime(site)
        self.switch = Switch(self.connection, site)
        self._site = site
        self._snapshots = Snapshots(self.connection, site, self.switch.traffic_manager)
        self._flow_digests = FlowDigests()

    def answer(self, probes: Sequence[bytes]) -> list[bytes]:
        return self._snapshots.answer(probes, self.switch.queue_of_slot)

    def digests(self, timeout_s: float) -> Digests:
        """Waits this long for the first. A station on a port that the site leaves out is ignored."""
        found = Digests([], [])
        for _ in range(_MOST_MESSAGES):
            message = self.connection.digests(timeout_s)
            if not message:
                break
            timeout_s = _DIGEST_WAIT_S
            for name, fields in message:
                if name == _STATIONS and self._site.bridge and fields["port"] in self._site.ports:
                    found.stations.append((fields["address"], fields["port"]))
                elif (flow := self._flow_digests.read(name, fields)) is not None:
                    found.flows.append(flow)
        return found

    def apply(self, *batch: Commands) -> None:
        frame_bytes = self._snapshots.frame_bytes
        for commands in batch:
            self.switch.apply(commands, frame_bytes)


class TofinoRunner:
    def __init__(
        self, policy: Policy, site: Site, *, listener: Listener | None, law: type[Law] | None
    ) -> None:
        self.policy = policy
        self.status = SwitchStatus(site.name, tuple(managed.port for managed in site.layout.managed))
        self.steering = steering_for(policy, site, law, self._on_step)
        #: What the traffic manager held otherwise than it was told, when it was last read back.
        self.differences: list[str] = []
        self._site = site
        self._law = law
        self._listener = listener
        self._session: Session | None = None
        self._turn = asyncio.Lock()
        self._last_step_s: dict[str, float] = {}

    async def run(self) -> None:
        """Steers until cancelled. Before it has steered once, it waits only for a switch that is away."""
        while True:
            try:
                await self._attach()
            except Error as error:
                if not (isinstance(error, Unreachable) or self.status.attachments):
                    self.status.state, self.status.problem = "failed", str(error)
                    raise
                if self.status.problem != str(error):
                    _log.warning(str(error), extra={"event": "detached", "switch": self.status.name})
                self.status.state, self.status.problem = "connecting", str(error)
                await asyncio.sleep(_RETRY_S)

    def check_policy(self, policy: Policy) -> None:
        setup = steering_for(policy, self._site, self._law).setup()
        if self._session is not None:
            self._session.switch.check_profile(setup)

    async def change_policy(self, policy: Policy) -> None:
        """A switch that is away gets the policy when it is back."""
        self.check_policy(policy)
        async with self._turn:
            if (session := self._session) is not None:
                commands = self.steering.change_policy(policy)
                try:
                    await asyncio.to_thread(session.switch.configure, self.steering.links)
                    await asyncio.to_thread(session.apply, commands)
                    await self._read_back(session)
                except Error:
                    self._session = None  # it is between two policies: start again from the old one
                    raise
            self.policy = policy

    def heavy_hitters(self) -> Sequence[Mapping[str, Any]]:
        return self.steering.heavy_hitters()

    async def _attach(self) -> None:
        connecting = asyncio.ensure_future(asyncio.to_thread(Session, self._site))
        try:
            session = await asyncio.shield(connecting)
        except asyncio.CancelledError:
            connecting.add_done_callback(_close_when_connected)
            raise
        try:
            async with self._turn:
                await self._install(session)
            await self._steer(session)
        finally:
            self._session = None
            self._last_step_s.clear()
            session.connection.close()

    async def _install(self, session: Session) -> None:
        self.steering = steering_for(self.policy, self._site, self._law, self._on_step)
        await asyncio.to_thread(session.switch.install, self.steering.links, self.steering.setup())
        await self._read_back(session)
        self._session = session
        self.status.attachments += 1
        updates = session.switch.updates
        _log.info(
            f"attached to {self._site.address}: {updates} entries written, "
            f"{len(self.differences)} differences on reading the traffic manager back",
            extra={"event": "attached", "switch": self.status.name, "loaded": False, "updates": updates},
        )

    async def _read_back(self, session: Session) -> None:
        self.differences = await asyncio.to_thread(session.switch.traffic_manager.differences)
        for difference in self.differences:
            _log.warning(difference, extra={"event": "difference", "switch": self.status.name})

    async def _steer(self, session: Session) -> None:
        loop = asyncio.get_running_loop()
        due_s, earlier_updates = loop.time(), self.status.updates
        while True:
            async with self._turn:
                if self._session is None:
                    return
                alarm = loop.call_later(_SILENT_S, self._note_silence)
                try:
                    await self._step(session)
                finally:
                    alarm.cancel()
            self.status.updates = earlier_updates + session.switch.updates
            due_s += self.steering.interval_s
            skipped = max(int((loop.time() - due_s) / self.steering.interval_s), 0)
            self.status.skipped_intervals += skipped
            due_s += skipped * self.steering.interval_s
            await asyncio.sleep(due_s - loop.time())

    async def _step(self, session: Session) -> None:
        probes = self.steering.probes() + self.steering.histogram_probes()
        reports, digests = await asyncio.to_thread(
            lambda: (session.answer(probes), session.digests(_DIGEST_WAIT_S))
        )
        now_s = time.monotonic()
        flows = Batch()
        for digest in digests.flows:
            flows.merge(self.steering.flows.on_digest(digest, now_s))
        learned = [self.steering.on_digest(STATION_DIGEST, station, now_s) for station in digests.stations]
        steered = [self.steering.on_report(report, now_s) for report in reports]
        await asyncio.to_thread(session.apply, flows.commands(), *learned, *steered)

    def _note_silence(self) -> None:
        self.status.state, self.status.problem = "silent", f"{self._site.address} does not answer"
        _log.warning(self.status.problem, extra={"event": "silent", "switch": self.status.name})

    def _on_step(self, port: str, sample: Sample, decision: Decision) -> None:
        if (last_s := self._last_step_s.get(port)) is not None:
            self.status.intervals.add(sample.time_s - last_s)
        self._last_step_s[port] = sample.time_s
        self.status.histograms = self.steering.histograms
        if self.status.state != "steering":
            self.status.state, self.status.problem = "steering", ""
            _log.info("steering", extra={"event": "steering", "switch": self.status.name})
        if self._listener is not None:
            self._listener(port, sample, decision)


def _close_when_connected(connecting: asyncio.Future[Session]) -> None:
    if not connecting.cancelled() and connecting.exception() is None:
        connecting.result().connection.close()
