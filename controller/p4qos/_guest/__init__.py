"""User-Mode Linux, in which a lab runs on a virtual clock: its build, and running a command in it."""
