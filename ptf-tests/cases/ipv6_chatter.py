"""Linux sends solicitations and listener reports from a new interface. None may reach the switch."""

from pathlib import Path

from harness.base import SwitchTest


class NoInterfaceHasAnAddressToAnnounce(SwitchTest):
    def runTest(self):
        addresses = Path("/proc/net/if_inet6")
        speakers = (
            {line.split()[-1] for line in addresses.read_text().splitlines()} if addresses.exists() else set()
        )
        ours = {port.interface_name for port in self.dataplane.ports.values()}
        self.assertEqual(speakers & (ours | {name.replace("test", "switch") for name in ours}), set())
        self.assertEqual(self.snapshot().switch.unstamped, 0)
