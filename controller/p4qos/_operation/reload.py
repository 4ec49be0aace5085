"""Changes the policy of running switches: all of them, or none."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from p4qos._errors import Error
from p4qos._policy.model import Policy
from p4qos._targets.difference import difference, outline
from p4qos._targets.runner import Runner, change_together

_WATCH_S = 0.1

_log = logging.getLogger("p4qos")


class Reloader:
    """`load` reads the policy from `path` again."""

    def __init__(self, path: Path, load: Callable[[], Policy]) -> None:
        self._path = path
        self._load = load
        self._wanted = asyncio.Event()
        self._stamp = self._read_stamp()  # before the file is read, or a change in between would be missed
        self.policy = load()
        self.loaded_at_s = time.time()
        self.results = {"changed": 0, "unchanged": 0, "refused": 0}
        #: Gives the warnings about a policy on these switches.
        self.warnings: Callable[[Policy], Iterable[str]] = lambda policy: ()
        self.problem = ""  # why the file is refused

    def request(self) -> None:
        self._wanted.set()

    async def serve(self, switches: Sequence[Runner]) -> None:
        """Reloads after each request. Requests that come during a reload count as one."""
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            await self.reload(switches)

    async def watch(self) -> None:
        """Requests a reload once the file has changed and then stood still, since editors save in steps."""
        before = self._stamp
        while True:
            await asyncio.sleep(_WATCH_S)
            stamp = self._read_stamp()
            if stamp == before != self._stamp:
                self._stamp = stamp
                self.request()
            before = stamp

    async def reload(self, switches: Sequence[Runner]) -> None:
        try:
            policy, changes = await asyncio.to_thread(self._prepare, switches)
            if policy != self.policy:
                await change_together(switches, policy)
        except Exception as error:  # a user's law may raise anything, and the old policy is still good
            self.results["refused"] += 1
            self.problem = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
            _log.error(f"the old policy stays in force: {self.problem}", extra={"event": "policy_refused"})
            return
        result = "unchanged" if policy == self.policy else "changed"
        self.results[result] += 1
        self.problem, self.loaded_at_s = "", time.time()
        said = set(self.warnings(self.policy))
        if result == "changed":
            self.policy = policy
        for note in (*policy.notes, *(each for each in self.warnings(policy) if each not in said)):
            _log.warning(note, extra={"event": "policy_note"})
        text = f"policy {result}: {'; '.join(changes)}" if changes else f"policy {result}"
        _log.info(text, extra={"event": f"policy_{result}", "changes": changes})

    def _prepare(self, switches: Sequence[Runner]) -> tuple[Policy, list[str]]:
        policy = self._load()
        for switch in switches:
            switch.check_policy(policy)
        return policy, difference(outline(self.policy), outline(policy))

    def _read_stamp(self) -> tuple[int, ...] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
