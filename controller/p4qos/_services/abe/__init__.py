"""Green waits less, and loses more.

Hurley, Le Boudec, Hamdi, Blazevic and Thiran, "The Asymmetric Best-Effort Service" (1999).
"""

from p4qos._policy.registry import Service

SERVICE = Service(tofino_profile="p4qos", rank=3, reads=("red",))
