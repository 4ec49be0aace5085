"""The `tofino` target: the TNA program and the traffic manager, through BF Runtime."""
