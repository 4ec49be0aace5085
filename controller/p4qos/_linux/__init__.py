"""Linux's queues, set over netlink."""
