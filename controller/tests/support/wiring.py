"""Run inside a sandbox as `wiring.py FD PORTS COMMAND...`.

Gives each port a veth pair, hands this process's pidfd and a packet socket on each far end back over the
Unix socket FD, and then becomes the command.
"""

import os
import socket
import sys

from p4qos._lab.devices import Devices

ETH_P_ALL = 3
MTU = 9000

if __name__ == "__main__":
    back, ports, command = socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), sys.argv[3:]
    wires = []
    with Devices() as devices:
        for port in range(1, ports + 1):
            devices.add_pair(f"port{port}", f"wire{port}", mtu=MTU)
            wires.append(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0))
            wires[-1].bind((f"wire{port}", ETH_P_ALL))
    socket.send_fds(back, [b"ready"], [os.pidfd_open(os.getpid()), *(wire.fileno() for wire in wires)])
    back.close()
    os.execvp(command[0], command)
