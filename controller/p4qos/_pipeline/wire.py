"""The constants that the controller shares with the P4 source."""

CPU_PORT = 510
FLOOD_GROUP = 1

ROWS = 64  # managed ports on one switch
SLOTS_PER_ROW = 8  # in each bank
BANKS = 2  # Tofino has only the first
ONE = 1 << 20  # 1.0 in fixed point
CLOCK_WRAP_US = 1 << 48
MOMENTS_PER_S = 1e6 * (1 << 20)  # the unit of the classes' clocks

ETHERTYPE_STAMP = 0x88B5
ETHERTYPE_PROBE = 0x88B6
STAMP_BYTES = 32
QUEUE_OFFSET = 6  # of the stamp's byte that selects the queue
NEIGHBOUR_QUEUE = 16

IDLE_TICKS = 32  # of the virtual queue's clock; after this many without a packet, it is empty
TICK_SHIFTS = range(1, 17)
PASSES_WITHIN_RESERVE, PASSES_ALWAYS = 1, 2  # a profile's `reserve`, on a virtual queue

# How the v1model program stands in for a Tofino's pipes.
PIPES, PORTS_PER_PIPE = 4, 16
PIPE_SLOTS = 1024  # from one pipe's meters to the next one's

FLOW_PERIOD_S = 2**20 * 1e-6  # in which a flow's bytes are held to its limit

#: The upper edge of each bin of the delay histogram but the last.
DELAY_BIN_EDGES_S = tuple(64e-6 * 2**index for index in range(15))

STATION_DIGEST = "station_t"
FLOW_EVENT_DIGEST, NEW_IPV4_FLOW_DIGEST = "flow_event_t", "new_ipv4_flow_t"
FLOW_DIGESTS = (FLOW_EVENT_DIGEST, NEW_IPV4_FLOW_DIGEST, "new_ipv6_flow_t")


def slot_of(row: int, place: int) -> int:
    """The index in the registers of the class that has this place at a port."""
    bank, within = divmod(place, SLOTS_PER_ROW)
    return (bank * ROWS + row) * SLOTS_PER_ROW + within


def row_and_place(slot: int) -> tuple[int, int]:
    line, within = divmod(slot, SLOTS_PER_ROW)
    bank, row = divmod(line, ROWS)
    return row, bank * SLOTS_PER_ROW + within
