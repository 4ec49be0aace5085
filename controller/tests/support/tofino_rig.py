"""The Tofino driver, as the tests work it."""

import asyncio

from p4qos._targets.tofino.driver import Session, TofinoDriver
from p4qos._targets.tofino.site import load_site


class Rig:
    """One connection, stepped by hand."""

    def __init__(self, site, wanted):
        self.site = load_site(site)
        self.samples = {}
        self.steering = TofinoDriver(self.site).steering(
            wanted, None, lambda port, sample, _: self.samples.update({port: sample})
        )
        self.session = Session(self.site)
        self.session.switch.install(self.steering.links, self.steering.setup())

    def step(self):
        snapshot = self.session.snapshots.take(self.steering.slots_read)
        self.session.apply(self.steering.on_snapshot(snapshot, 0.0))
        return self.samples.get("s1:3")

    def differences(self):
        return self.session.switch.traffic_manager.differences()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)
