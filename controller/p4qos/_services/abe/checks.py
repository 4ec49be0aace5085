"""What a policy needs before it can use this service."""

from p4qos._policy.formats.service import check_low_delay_class
from p4qos._policy.model import Policy


def check(policy: Policy) -> None:
    check_low_delay_class(policy, "green")
