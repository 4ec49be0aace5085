"""A Dask cluster as an executor. Dask itself runs again what a lost worker was doing."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from p4qos._errors import InputError, RunError


@contextmanager
def connected(address: str | None) -> Iterator[Executor | None]:
    """Without an address there is no executor."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import resolve_address
    except ImportError:
        raise RunError(
            "--cluster needs Dask", fix="install the extra: pip install 'p4qos[cluster]'"
        ) from None
    fix = "give the address that `dask scheduler` prints, such as tcp://HOST:8786"
    try:
        resolve_address(address)  # a client that fails on this holds up the exit for a minute
        client = Client(address, set_as_default=False)
    except ValueError as error:
        raise InputError(f"--cluster {address}: {error}", fix=fix) from None
    except OSError as error:
        raise RunError(f"no Dask scheduler answers at {address}: {error}", fix=fix) from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            cause = "one run has killed several workers, perhaps for lack of memory"
            raise RunError(cause, fix="see the workers' logs") from None
