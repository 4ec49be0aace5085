"""The coupled dual queue of L4S (RFC 9332): L for scalable senders, and C for the rest."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, rank=7)
