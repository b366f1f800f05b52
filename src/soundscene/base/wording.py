"""Numbers and labels as people read them, in a terminal, a page or a figure."""

import math


def printable(value: object) -> str:
    """Text that stays on its line and cannot drive the terminal."""
    if (text := str(value)).isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def shortened(value: object, most: int) -> str:
    """Printable text of at most `most` characters. The middle goes, as names differ at the ends."""
    text, tail = printable(value), most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def percent(share: float | None) -> str:
    """A share from 0 to 1, or a dash for none."""
    return "-" if share is None else f"{100 * share:.1f} %"


def decimal(value: float | None, places: int = 3) -> str:
    """A number, or a dash for none."""
    return "-" if value is None or math.isnan(value) else f"{value:,.{places}f}"


def duration(seconds: float) -> str:
    """A length of time in the unit that suits it."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def counted(count: int, noun: str) -> str:
    """A number of things: "1 clip", "2 clips"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def clock(seconds: float) -> str:
    """Hours, minutes and seconds."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02d}:{hundredths / 100:05.2f}"
