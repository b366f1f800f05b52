"""The base of every record of settings, and the ranges that several of them share.

Times are in seconds and frequencies in hertz. The ranges are checked whenever settings come from
outside: from a user or from a model file.
"""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from soundscene.audio.clips import HIGHEST_RATE, LOWEST_RATE

SHORTEST_WINDOW = 0.1
Count: TypeAlias = Annotated[int, Meta(ge=1, le=512)]
Seconds: TypeAlias = Annotated[float, Meta(ge=SHORTEST_WINDOW, le=600)]
Hertz: TypeAlias = Annotated[float, Meta(ge=400, le=HIGHEST_RATE / 2)]
LowerEdge: TypeAlias = Annotated[float, Meta(ge=0, le=HIGHEST_RATE / 2)]
Rate: TypeAlias = Annotated[int, Meta(ge=LOWEST_RATE, le=HIGHEST_RATE)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind", tag=True):
    """An immutable record that can be written as JSON."""
