"""Never departs from the standing decision."""

from p4qos._laws.base import Law


class Fifo(Law):
    batched = True
