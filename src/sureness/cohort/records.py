"""What is kept of a measured lesion: plain values and bytes, small enough to send and to store."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

Status = Literal["ok", "failed", "rejected"]


class Repeat(NamedTuple):
    """The lesion outlined again from another seed. A failure has a Dice of 0 and no features."""

    seed_lps: list[float]
    dice: float
    features: dict[str, float]


@dataclass(frozen=True)
class Record:
    status: Status
    notes: list[str]
    flags: list[str] = field(default_factory=list)
    """Reasons to doubt the outline; they are among the notes too."""
    features: dict[str, float] = field(default_factory=dict)
    acquisition: dict[str, Any] = field(default_factory=dict)
    time_rule: str | None = None
    motion_mm: float | None = None
    """The furthest that a frame was found to have moved."""
    repeats: list[Repeat] = field(default_factory=list)

    def flagged(self, doubt: str) -> "Record":
        return replace(self, notes=[doubt, *self.notes], flags=[doubt, *self.flags])


class Outcome(NamedTuple):
    record: Record
    mask: bytes | None = None
    overlay: bytes | None = None
