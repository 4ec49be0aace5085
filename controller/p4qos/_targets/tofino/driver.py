"""The driver of a Tofino. Each step reads the counters over BF Runtime, decides, and writes."""

from __future__ import annotations

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

from p4qos._control.commands import Batch, Commands, Listener
from p4qos._control.steering import Steering
from p4qos._errors import InputError
from p4qos._laws.base import Law
from p4qos._pipeline.flows import FlowEvent, NewFlow
from p4qos._pipeline.probes import Histogram
from p4qos._pipeline.wire import STATION_DIGEST
from p4qos._policy.model import Link, Policy
from p4qos._targets.driver import SILENT_S, Chore, Clock
from p4qos._targets.status import SwitchStatus
from p4qos._targets.tofino.fit import fit
from p4qos._targets.tofino.flows import FlowDigests
from p4qos._targets.tofino.site import Site
from p4qos._targets.tofino.snapshots import Snapshots
from p4qos._targets.tofino.switch import Switch
from p4qos._targets.tofino.traffic_manager import check_link

_STATIONS = "stations"  # the digest in p4src/tna/bridge.p4
_MOST_MESSAGES = 64  # of digests in one step, so that they cannot hold up the steering
_HISTOGRAMS_S = 0.1  # between reads of those that are due; each makes the server fetch the whole table
REVIEW_S = 2.0  # in which every port's queues are read back, a few in each step

_T = TypeVar("_T")
_log = logging.getLogger("p4qos")


class TofinoDriver:
    reconnect_s = 1.0
    stands_by = False

    def __init__(self, site: Site) -> None:
        self.address = site.address
        self._site = site

    def steering(self, policy: Policy, law: type[Law] | None, listener: Listener | None) -> Steering:
        site, chip = self._site, self._site.chip
        if refused := fit(policy, chip).unsupported:
            raise InputError(f"the policy does not fit {chip.name}: {refused[0]}", fix="change that value")
        steering = Steering(
            policy,
            site.layout,
            listener=listener,
            law=law,
            gate="meter",
            filter_buckets=chip.filter_buckets,
            banks=1,
        )
        for number, link in steering.links.items():
            check_link(site.ports[number], link)
        return steering

    @asynccontextmanager
    async def connect(self, status: SwitchStatus, interval_s: float, clock: Clock) -> AsyncIterator[_Polled]:
        thread = ThreadPoolExecutor(1)
        connecting = thread.submit(Session, self._site)
        try:
            yield _Polled(await asyncio.wrap_future(connecting), thread, status, clock)
        finally:
            thread.shutdown(wait=False, cancel_futures=True)
            connecting.add_done_callback(_close)


class Digests(NamedTuple):
    stations: list[tuple[int, int]]  # address and port
    flows: list[NewFlow | FlowEvent]


class Session:
    """One connection. Its methods block."""

    def __init__(self, site: Site) -> None:
        from p4qos._targets.tofino.bfrt import BfRuntime  # a dry run need not load gRPC

        self.connection = BfRuntime(site)
        self.switch = Switch(self.connection, site)
        self.snapshots = Snapshots(self.connection, site, self.switch)
        self.site = site
        self._flow_digests = FlowDigests()
        self._turns = itertools.cycle(managed.port for managed in site.layout.managed)
        self._reviews_due = 0.0
        self._histograms_due: list[list[int]] = []  # by step

    def histograms(self, slots: list[int], interval_s: float) -> list[Histogram]:
        """Those of several steps are read together."""
        self._histograms_due.append(slots)
        if len(self._histograms_due) < round(_HISTOGRAMS_S / interval_s):
            return []
        due, self._histograms_due = self._histograms_due, []
        return self.snapshots.histograms([slot for each in due for slot in each])

    def digests(self, timeout_s: float) -> Digests:
        """Waits this long for the first. A station on a port that the site leaves out is ignored."""
        found = Digests([], [])
        for _ in range(_MOST_MESSAGES):
            message = self.connection.digests(timeout_s)
            if not message:
                break
            timeout_s = 0.0
            for name, fields in message:
                if name == _STATIONS and self.site.bridge and fields["port"] in self.site.ports:
                    found.stations.append((fields["address"], fields["port"]))
                elif (flow := self._flow_digests.read(name, fields)) is not None:
                    found.flows.append(flow)
        return found

    def apply(self, *batch: Commands) -> None:
        for commands in batch:
            self.switch.apply(commands, self.snapshots.frame_bytes if commands.queues else {})

    def review(self, elapsed_s: float) -> list[str]:
        """Repairs the ports whose turn has come in this time, and gives what was newly wrong."""
        ports = self.snapshots.ports
        count, self._reviews_due = divmod(self._reviews_due + len(ports) * min(elapsed_s / REVIEW_S, 1), 1)
        return self.switch.traffic_manager.repair(itertools.islice(self._turns, int(count)))


class _Polled:
    """A `Connection`. One thread calls the session, in the order of asking."""

    is_changing = False
    _steering: Steering

    def __init__(
        self, session: Session, thread: ThreadPoolExecutor, status: SwitchStatus, clock: Clock
    ) -> None:
        self._session = session
        self._thread = thread
        self._status = status
        self._clock = clock
        self._earlier_updates = status.updates
        self._reviewed_s = clock()
        self._digests: list[Digests] = []  # read, and not yet told to the steering

    async def install(self, steering: Steering) -> bool:
        self._steering = steering
        await self._call(self._session.switch.install, steering.links, steering.setup())
        await self._call(self._read_back)
        return False

    async def step(self) -> None:
        alarm = asyncio.get_running_loop().call_later(SILENT_S, self._note_silence)
        try:
            await self._step(self._steering, self._session)
        finally:
            alarm.cancel()

    def chores(self) -> list[Chore]:
        return []

    def check(self, setup: Commands) -> None:
        self._session.switch.check_profile(setup)

    def change(self, commands: Commands) -> asyncio.Future[None]:
        return self._call(self._change, self._steering.links, commands)

    async def _step(self, steering: Steering, session: Session) -> None:
        if self.is_changing:
            return
        policy, asked, slots = steering.policy, steering.slots_read, steering.histogram_slots()
        interval_s = steering.interval_s
        snapshot, histograms, digests = await self._call(
            lambda: (
                session.snapshots.take(asked) if asked else None,
                session.histograms(slots, interval_s),
                session.digests(0.0),
            )
        )
        self._digests.append(digests)
        if self.is_changing or steering.policy is not policy:  # it may have read the wrong slots
            return
        now_s, batch = self._clock(), Batch()
        for stations, flows in self._digests:
            for digest in flows:
                batch.merge(steering.flows.on_digest(digest, now_s))
            for station in stations:
                batch.merge(steering.on_digest(STATION_DIGEST, station, now_s))
        self._digests.clear()
        for histogram in histograms:
            steering.on_histogram(histogram)
        steered = Commands() if snapshot is None else steering.on_snapshot(snapshot, now_s)
        elapsed_s, self._reviewed_s = now_s - self._reviewed_s, now_s
        await self._call(self._finish_step, batch.commands(), steered, elapsed_s)

    def _finish_step(self, learned: Commands, steered: Commands, elapsed_s: float) -> None:
        self._session.apply(learned, steered)
        self._report(self._session.review(elapsed_s))

    def _call(self, work: Callable[..., _T], *arguments: object) -> asyncio.Future[_T]:
        def counted() -> _T:
            result = work(*arguments)
            self._status.updates = self._earlier_updates + self._session.switch.updates
            return result

        return asyncio.wrap_future(self._thread.submit(counted))

    def _change(self, links: dict[int, Link], commands: Commands) -> None:
        self._session.switch.configure(links)
        self._session.apply(commands)
        self._read_back()

    def _read_back(self) -> None:
        differences = self._session.switch.traffic_manager.differences()
        self._report(differences)
        _log.info(
            f"{len(differences)} differences on reading the traffic manager back",
            extra={"event": "read_back", "switch": self._status.name},
        )

    def _report(self, differences: list[str]) -> None:
        for difference in differences:
            _log.warning(difference, extra={"event": "difference", "switch": self._status.name})

    def _note_silence(self) -> None:
        self._status.state, self._status.problem = "silent", f"{self._session.site.address} does not answer"
        _log.warning(self._status.problem, extra={"event": "silent", "switch": self._status.name})


def _close(connecting: Future[Session]) -> None:
    if not connecting.cancelled() and connecting.exception() is None:
        connecting.result().connection.close()
