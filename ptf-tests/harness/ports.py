"""The ports of the switch under test. Host N is on port N."""

from p4qos._control.commands import ManagedPort, SwitchLayout

LOOP_OUT, LOOP_IN = 103, 203  # the queue loop of port 3, where packets go unless a case says otherwise
IN_ANOTHER_PIPE = 17  # on a software switch; it is in no layout, so cases only send by it

LAYOUT = SwitchLayout("s1", (1, 2, 3, 4), (ManagedPort(3, LOOP_OUT, LOOP_IN), ManagedPort(4, 104, 204)))
