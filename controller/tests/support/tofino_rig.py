"""The Tofino driver and its stand-in, as the tests work them."""

import asyncio
from collections import Counter

from p4qos._policy.load import load_policy
from p4qos._targets.tofino.driver import Session, TofinoDriver
from p4qos._targets.tofino.site import load_site
from p4qos._targets.tofino.stand_in import Server, StandIn

SITE = """\
address: {address}
chip: {chip}
ports:
  1: {{dev_port: 132, speed: 100Gbit}}
  2: {{dev_port: 141, speed: 25Gbit}}
  3: {{dev_port: 142, speed: 25Gbit, managed: true}}
  4: {{dev_port: 160, speed: 100Gbit, managed: true}}
"""
CLASSES = {
    "voice": {"match": {"dscp": "ef"}, "max_delay": "100us", "max_loss": "1%"},
    "video": {
        "match": [{"dport": "5000-5010"}, {"src": "fd00::/64", "vlan": 7, "port": 2}],
        "min_rate": "7Gbit",
    },
    "web": {"match": {"dst": "10.0.0.0/8"}, "set_dscp": "af21"},
    "bulk": {"default": True, "delay": "2x web", "loss": "2x web"},
}


def policy(classes=CLASSES, **more):
    link = {"rate": "25Gbit", "buffer": "1ms"}
    return load_policy(
        {"link": link, "interval": "10ms", "classes": classes, "ports": {"1": {"untrusted": True}}} | more
    )


class Lab:
    """A stand-in with its server, and the site file that leads to it. Its owner has enlarged the pool."""

    def __init__(self, site, chip, profile):
        self.switch = StandIn(chip, {132: 100, 141: 25, 142: 25, 160: 100}, profile)
        self.switch.traffic_manager.pool_cells = 200_000
        self.server = Server(self.switch)
        self.site = site
        site.write_text(SITE.format(address=self.server.address, chip=chip))
        self._session = None

    def connect(self):
        """In the place of the last session."""
        if self._session:
            self._session.connection.close()
            wait_for(lambda: not self.server.clients)
        self._session = Session(load_site(self.site))
        return self._session

    def rig(self, wanted):
        return Rig(self.connect(), wanted)

    def writes(self):
        """The entries written, by the end of their table's name."""
        found = Counter()
        for request in self.server.requests:
            found.update({table: n for (what, table), n in request.items() if what not in ("read", "sync")})
        return found

    def close(self):
        if self._session:
            self._session.connection.close()
        self.server.stop()


class Rig:
    """One connection, stepped by hand."""

    def __init__(self, session, wanted):
        self.session = session
        self.site = session.site
        self.samples = {}
        self._time_us = 0
        self.steering = TofinoDriver(self.site).steering(
            wanted, None, lambda port, sample, _: self.samples.update({port: sample})
        )
        session.switch.install(self.steering.links, self.steering.setup())

    def step(self):
        snapshot = self.session.snapshots.take(self.steering.slots_read)
        self._time_us += 10_000  # however slow the host is
        self.session.apply(self.steering.on_snapshot(snapshot._replace(time_us=self._time_us), 0.0))
        return self.samples.get("s1:3")

    def differences(self):
        return self.session.switch.traffic_manager.differences()


def wait_for(condition):
    asyncio.run(until(condition))


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)
