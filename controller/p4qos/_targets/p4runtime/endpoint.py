"""Where a switch's P4Runtime server is, and how to trust it."""

from __future__ import annotations

import ipaddress
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from p4qos._errors import InputError


@dataclass(frozen=True)
class Tls:
    """PEM texts. Without `authority`, gRPC's own list of public authorities is trusted."""

    authority: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
    server_name: str = ""  # the name in the switch's certificate, where it is not the address


@dataclass(frozen=True)
class Endpoint:
    address: str  # "HOST:PORT" or "unix:PATH"
    device_id: int = 1
    tls: Tls | None = None

    @property
    def is_local(self) -> bool:
        """Whether the connection stays on this host. No name is looked up."""
        if self.address.startswith("unix:"):
            return True
        host = self.address.rpartition(":")[0].strip("[]").lower()
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host.rstrip(".") == "localhost"

    @property
    def warning(self) -> str | None:
        if self.tls is not None or self.is_local:
            return None
        return (
            f"P4Runtime to {self.address} is in plain text: anyone on the path can read it or "
            "reprogram the switch; use --tls-ca, --tls-cert and --tls-key"
        )


def read_tls(authority: Path | None, certificate: Path | None, key: Path | None, server_name: str) -> Tls:
    """Checks the files first, because gRPC reports a bad one only as a failed connection."""
    if (certificate is None) != (key is None):
        raise InputError("a client certificate and its key go together", fix="give --tls-cert and --tls-key")
    texts = [read_file(path, "check the path") if path else None for path in (authority, certificate, key)]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if authority is not None:
            context.load_verify_locations(authority)
    except ssl.SSLError:
        raise InputError(
            "this is not a certificate in PEM form",
            file=str(authority),
            fix="give the file that starts with -----BEGIN CERTIFICATE-----",
        ) from None
    try:
        if certificate is not None:
            context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise InputError(
            f"this certificate and the key {key} are not a pair in PEM form",
            file=str(certificate),
            fix="give the certificate's own key, with no passphrase",
        ) from None
    return Tls(texts[0], texts[1], texts[2], server_name)


def read_file(path: Path, fix: str = "") -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(path), fix=fix) from None
