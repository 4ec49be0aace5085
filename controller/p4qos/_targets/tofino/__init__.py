"""The `tofino` target: the TNA program and the traffic manager, through the SDE's BF Runtime client.

Nothing here imports finsy, which cannot share a process with that client.
"""
