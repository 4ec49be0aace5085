"""What a link charges for a frame, beyond the frame's own bytes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

Cells = Literal["none", "atm", "ptm"]
Size = TypeVar("Size", int, float, "NDArray[Any]")


class Cell(NamedTuple):
    """A frame is charged `own` for each of its bytes, and `extra` for each `payload` or part of one."""

    own: int
    payload: int
    extra: int


#: An ATM cell is padded. PTM's 64b/65b code is not, since the next frame starts in the same codeword.
CELLS: dict[Cells, Cell] = {"none": Cell(1, 1, 0), "atm": Cell(0, 48, 53), "ptm": Cell(1, 64, 1)}


@dataclass(frozen=True)
class Framing:
    overhead_bytes: int = 0
    min_frame_bytes: int = 0
    cells: Cells = "none"

    def __bool__(self) -> bool:
        return bool(self.overhead_bytes or self.min_frame_bytes or self.cells != "none")

    def charged(self, frame_bytes: Size) -> Size:
        """The bytes of the link that a frame takes. An array must be of a signed type."""
        if not self:
            return frame_bytes
        size = frame_bytes + self.overhead_bytes
        size = size + (size < self.least_bytes) * (self.least_bytes - size)
        own, payload, extra = CELLS[self.cells]
        charged: Size = own * size - (-size // payload) * extra
        return charged

    @property
    def least_bytes(self) -> int:
        """No frame is free, whatever a negative overhead takes off."""
        return max(self.min_frame_bytes, 1)


NO_FRAMING = Framing()


def _as_in_cake(overhead_bytes: int, min_frame_bytes: int = 0, cells: Cells = "none") -> Framing:
    """CAKE adds its overhead to the IP packet, and a frame has the Ethernet header already."""
    return Framing(overhead_bytes - 14, min_frame_bytes, cells)


PRESETS = {
    "ethernet": _as_in_cake(38, 84),
    "docsis": _as_in_cake(18, 64),
    "pppoe-ptm": _as_in_cake(30, cells="ptm"),
    "bridged-ptm": _as_in_cake(22, cells="ptm"),
    "pppoa-vcmux": _as_in_cake(10, cells="atm"),
    "pppoa-llc": _as_in_cake(14, cells="atm"),
    "pppoe-vcmux": _as_in_cake(32, cells="atm"),
    "pppoe-llcsnap": _as_in_cake(40, cells="atm"),
    "bridged-vcmux": _as_in_cake(24, cells="atm"),
    "bridged-llcsnap": _as_in_cake(32, cells="atm"),
    "ipoa-vcmux": _as_in_cake(8, cells="atm"),
    "ipoa-llcsnap": _as_in_cake(16, cells="atm"),
    "conservative": _as_in_cake(48, cells="atm"),
}
