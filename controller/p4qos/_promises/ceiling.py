"""A rate ceiling, judged over every stretch of the run: an idle spell is no licence for a flood."""

from __future__ import annotations

import numpy as np

from p4qos._figures import figure
from p4qos._laws.base import Flags, Floats
from p4qos._promises.kind import IDLE, Finding, Promise, unexercised
from p4qos._promises.measurements import Measurements


def judge_ceiling(promise: Promise, seen: Measurements) -> Finding:
    index, windows, tolerance = promise.to, seen.windows, seen.policy.tolerance.max_rate
    own, ceiling = seen.policy.classes[index], promise.by_window(windows) / 8 * windows.seconds
    left, offered = windows.left_bytes[:, index], windows.offered_bytes[:, index]
    reached = (offered >= ceiling * (1 - tolerance)) | (windows.policed_packets[:, index] > 0)
    if not (offered.any() or reached.any()):
        return IDLE

    # A shaper may overdraw its bucket by a frame. A meter is in front of the queue, whose waits bunch its
    # packets.
    burst = own.burst_bytes + float(seen.frame_bytes[index])
    if own.is_metered:
        burst += promise.value / 8 * float(np.nan_to_num(seen.delay_max_s[index]))
    worst, over = _worst_stretch(left - ceiling * (1 + tolerance))
    is_held = over <= burst
    if is_held and not reached.any():
        most = figure(float((offered / windows.seconds).max() * 8), "bps")
        return unexercised(f"it offered at most {most}", float(left.sum() * 8 / seen.seconds))

    judged = reached if is_held else worst
    seconds = windows.seconds[judged].sum()
    sent_bps = float(left[judged].sum() * 8 / seconds)
    part = left[judged].sum() / ceiling[judged].sum()
    reason = f"{figure(part, 'share', 4)} of the ceiling for {figure(seconds, 's')}, with its burst"
    reason += f"; {figure(1 + tolerance, 'share')} allowed without"
    if not is_held:
        return Finding("fail", sent_bps, reason).missed_in(seen, worst)
    finding = Finding("pass", sent_bps, reason)
    if policed := windows.policed_packets[:, index].sum():
        return finding.saying(f"{policed:,.0f} packets policed")
    return finding


def _worst_stretch(excess: Floats) -> tuple[Flags, float]:
    """The run of windows with the largest sum, and that sum."""
    running = np.append(0.0, excess.cumsum())
    rises = running - np.minimum.accumulate(running)
    end = int(rises.argmax())
    rows = np.arange(len(excess))
    return (running[: end + 1].argmin() <= rows) & (rows < end), float(rises[end])
