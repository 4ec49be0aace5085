"""Decides whether, and when, this controller gets a switch."""

from __future__ import annotations

import asyncio
import logging
import math
from typing import Literal

from p4qos._errors import RunError
from p4qos._targets.driver import ConnectionLost, NotPrimary
from p4qos._targets.p4runtime.client import Client
from p4qos._targets.status import SwitchStatus

#: What to do about a controller that is there already: give up, wait for it to fail, or displace it.
Role = Literal["sole", "standby", "takeover"]

PROBE_COUNTER = "snapshots"
_POLL_S = 0.1
_FROZEN_S = 0.5
_STARTING_S = 15.0  # a primary that has not probed yet may still be loading the pipeline
_ANSWER_S = 2.0
_LEAVING_S = 0.3  # the switch needs a moment to notice that a killed controller has gone

_log = logging.getLogger("p4qos")


async def become_primary(client: Client, role: Role, status: SwitchStatus, interval_s: float) -> None:
    channel = client.channel
    if not await channel.join() and role != "takeover":
        if role == "standby":
            status.state, status.problem = "standby", "another controller is steering"
            _log.info(status.problem, extra={"event": "standby", "switch": status.name})
            reason = await _failure_of_primary(client, interval_s if status.ports else math.inf)
            _log.warning(f"taking over: {reason}", extra={"event": "takeover", "switch": status.name})
        else:
            try:
                await asyncio.wait_for(channel.vacancy(), _LEAVING_S)
            except TimeoutError:
                raise NotPrimary(channel.endpoint.address) from None
    await channel.claim()


async def _failure_of_primary(client: Client, interval_s: float) -> str:
    left = asyncio.create_task(client.channel.vacancy())
    frozen = asyncio.create_task(_probes_stop(client, interval_s))
    try:
        await asyncio.wait((left, frozen), return_when=asyncio.FIRST_COMPLETED)
        if left.done():
            left.result()
            return "the primary controller has gone"
        frozen.result()
        # Cancelling a read would cancel the stream, so the wait is ended by the claim's own answer.
        await client.channel.bid()
        await asyncio.wait((left,), timeout=_ANSWER_S)
        if not left.done():  # outbid: start again, and so learn the highest id
            raise NotPrimary(client.channel.endpoint.address)
        left.result()
        return "the primary controller has stopped probing"
    finally:
        left.cancel()
        frozen.cancel()


async def _probes_stop(client: Client, interval_s: float) -> None:
    """A frozen controller keeps its connection, but the switch's count of probes stands still."""
    if interval_s == math.inf or not client.codec.has("counter", PROBE_COUNTER):
        await asyncio.Event().wait()
    last, still_polls, patience_s = None, 0, _STARTING_S
    primary_id = client.channel.highest_id
    # Polls are counted, not time, so that a pause of the switch or of this process accuses nobody.
    while still_polls * _POLL_S < patience_s:
        await asyncio.sleep(_POLL_S)
        try:
            count, _ = await client.read_counter(PROBE_COUNTER, 0)
        except ConnectionLost:
            raise
        except RunError:  # no pipeline yet, or another one
            count = None
        if primary_id != client.channel.highest_id:
            primary_id, still_polls, patience_s = client.channel.highest_id, 0, _STARTING_S
        elif count is not None and last is not None and count > last:
            still_polls, patience_s = 0, max(_FROZEN_S, 4 * interval_s)
        else:
            still_polls += 1
        last = count
