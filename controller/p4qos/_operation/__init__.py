"""What a controller that is left running needs on any target: reload, metrics, a live table and logs.

Nothing here imports finsy, which cannot share a process with the Tofino SDE's client.
"""
