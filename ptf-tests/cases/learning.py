"""Without routes, the switch reports each new station, and the controller's answer ends the flooding."""

from scapy.layers.inet import UDP

from harness.base import TIMEOUT_S, SwitchTest
from harness.packets import ether, ipv4, mac, udp
from p4qos._pipeline.wire import STATION_DIGEST


class StationIsLearnedAndFollowed(SwitchTest):
    learns = True

    def learn(self, host, port):
        name, values = self.target.receive_digest(TIMEOUT_S)
        self.assertEqual((name, *values), (STATION_DIGEST, int(mac(host).replace(":", ""), 16), port))
        self.target.apply(self.steering.on_digest(name, values, 0.0))

    def runTest(self):
        self.send(udp(to=2), port=1)
        for frame in (self.receive(2), self.release(self.queued(3)), self.release(self.queued(4))):
            self.assert_frame(frame, udp(to=2))
        self.learn(host=1, port=1)

        reply = ether(to=1, src=mac(2)) / ipv4() / UDP()
        self.send(reply, port=2)
        self.assert_frame(self.receive(1), reply)
        self.learn(host=2, port=2)

        self.send(udp(to=2), port=1)  # known by now, so the next digest is not about host 1
        self.assert_frame(self.receive(2), udp(to=2))

        self.send(reply, port=3)  # host 2 has moved
        self.assert_frame(self.receive(1), reply)
        self.learn(host=2, port=3)
        self.assert_class(udp(to=2), "bulk", to=3)
