"""Sonic Visualiser's layers of regions or boxes, as `.svl` files or exported without a header."""

import re
from pathlib import Path
from xml.etree import ElementTree

from soundscene.base.errors import InputError
from soundscene.data.formats.cells import Sheet, read_text, rows_of

REGION_HEADER = ["time", "value", "duration", "label"]
_EXPORTED_TIME = re.compile(r"\d+\.\d{9}")


def layer_sheet(path: Path) -> Sheet:
    """A row for each point of a layer, whose times are counted in samples."""
    text = read_text(path)
    try:
        layer = ElementTree.fromstring(text)
        (rate,) = {float(model.attrib["sampleRate"]) for model in layer.iter("model")}
        records = [_cells(point.attrib, rate) for point in layer.iter("point")]
    except (ElementTree.ParseError, KeyError, ValueError, ZeroDivisionError) as error:
        raise InputError(f"{path}: is not a Sonic Visualiser layer: {error}") from error
    return Sheet(path, ["start", "duration", "label"], rows_of(enumerate(records, start=1)))


def _cells(point: dict[str, str], rate: float) -> list[str]:
    start, duration = float(point["frame"]) / rate, float(point.get("duration", 0)) / rate
    return [f"{start:.9f}", f"{duration:.9f}", point.get("label", "")]


def has_regions(sheet: Sheet) -> bool:
    """Whether the first and third cells of each row, and not the second, have nine decimals."""
    return all(
        [bool(_EXPORTED_TIME.fullmatch(cell)) for cell in row.cells[:3]] == [True, False, True]
        for row in sheet.rows
    )
