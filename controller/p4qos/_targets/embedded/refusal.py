"""How a request is turned down."""

from __future__ import annotations

from collections.abc import Sequence

from finsy.proto import p4r, rpc_status
from grpc import StatusCode


class Refusal(Exception):
    """`details` is gRPC's trailing metadata."""

    def __init__(self, code: StatusCode, message: str, details: Sequence[tuple[str, bytes]] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.details = tuple(details)


def invalid(message: str) -> Refusal:
    return Refusal(StatusCode.INVALID_ARGUMENT, message)


def unimplemented(what: str) -> Refusal:
    return Refusal(StatusCode.UNIMPLEMENTED, f"the embedded switch does not implement {what}")


def batch_refusal(outcomes: Sequence[Refusal | None]) -> Refusal:
    """P4Runtime's report on a Write: UNKNOWN, with one status for each update, in order."""
    message = f"{sum(outcome is not None for outcome in outcomes)} of {len(outcomes)} updates failed"
    status = rpc_status.Status(code=StatusCode.UNKNOWN.value[0], message=message)
    for outcome in outcomes:
        error = p4r.Error()
        if outcome is not None:
            error.canonical_code = outcome.code.value[0]
            error.message = str(outcome)
        status.details.add().Pack(error)
    return Refusal(StatusCode.UNKNOWN, message, [("grpc-status-details-bin", status.SerializeToString())])


def check_presence(update_type: int, present: bool, what: str) -> None:
    """INSERT needs a new key; MODIFY and DELETE need one that is there."""
    if update_type == p4r.Update.INSERT and present:
        raise Refusal(StatusCode.ALREADY_EXISTS, f"{what} exists; use MODIFY to change it")
    if update_type != p4r.Update.INSERT and not present:
        raise Refusal(StatusCode.NOT_FOUND, f"{what} does not exist")
