"""What the controller knows of the P4 program: its tables, its stamp and its probes. No I/O."""
