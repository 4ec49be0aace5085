"""A link's framing is charged once, and the tallies, backlogs and caps all count the result."""

from harness.base import SwitchTest, read_policy
from harness.packets import EF, udp

CLASSES = """
    classes:
      voice: {match: {dscp: ef}}
      bulk: {default: true}
"""


def on_link(keys):
    return f"{CLASSES}    link: {{rate: 20Mbit, buffer: 3000B, {keys}}}"


class Framed(SwitchTest):
    def charge(self, size):
        """What a frame adds to the backlog. It must leave as it came, and take that with it."""
        queued = self.offer(udp(size=size))
        charged = self.backlog().bytes
        self.assert_frame(self.release(queued), udp(size=size))
        self.assertEqual(self.backlog(), (0, 0))
        return charged

    def change_to(self, keys):
        self.target.apply(self.steering.change_policy(read_policy(on_link(keys))))


class EachPresetIsChargedAsCakeWould(Framed):
    def runTest(self):
        for preset, charges in {
            "ethernet": {42: 84, 60: 84, 61: 85, 1514: 1538},
            "docsis": {42: 64, 61: 65, 1514: 1518},
            "pppoe-ptm": {48: 65, 49: 67, 1514: 1554},
            "bridged-llcsnap": {78: 106, 79: 159, 1514: 1696},
            "pppoa-vcmux": {52: 53, 53: 106},  # its overhead is negative
        }.items():
            self.change_to(f"framing: {preset}")
            self.assertEqual({size: self.charge(size) for size in charges}, charges, preset)


class CapAndBufferCountWhatIsCharged(SwitchTest):
    policy = on_link("min_frame: 1000B")

    def runTest(self):
        self.treat("voice", cap_bytes=1500)
        self.assertEqual([self.offer(udp(EF)) is not None for _ in range(3)], [True, True, False])
        self.assertEqual(self.counts("voice").cap_drops, (1, 1000))
        self.treat("bulk")
        self.assertEqual([self.offer(udp()) is not None for _ in range(2)], [True, False])


class FrameKeepsItsChargeThroughAChangeOfFraming(Framed):
    policy = on_link("overhead: 50B")

    def runTest(self):
        waiting = self.offer(udp(size=100))
        self.change_to("overhead: 0B")
        self.release(waiting)
        self.assertEqual((self.counts("bulk").sent, self.backlog()), ((1, 150), (0, 0)))
        self.assertEqual(self.charge(100), 100)
