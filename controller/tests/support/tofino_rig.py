"""The Tofino driver, as the tests work it."""

import asyncio

from p4qos._targets.tofino.runner import Session, steering_for
from p4qos._targets.tofino.site import load_site


class Rig:
    """One connection, stepped by hand."""

    def __init__(self, site, wanted):
        self.site = load_site(site)
        self.samples = {}
        self.steering = steering_for(
            wanted, self.site, None, lambda port, sample, _: self.samples.update({port: sample})
        )
        self.session = Session(self.site)
        self.session.switch.install(self.steering.links, self.steering.setup())

    def step(self):
        reports = self.session.answer(self.steering.probes())
        self.session.apply(*(self.steering.on_report(report, 0.0) for report in reports))
        return self.samples.get("s1:3")

    def differences(self):
        return self.session.switch.traffic_manager.differences()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)
