"""What the PTF cases are built on. docs/ptf.md shows how to write one."""
