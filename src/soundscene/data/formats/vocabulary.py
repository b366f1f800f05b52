"""What the field's tools call their columns and their files.

A heading is given as `cells.heading` reduces it: no case, spaces or punctuation.
"""

import re

TEXT_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".ann", ".lab", ".segments"})
JSON_LINES_SUFFIXES = frozenset({".jsonl", ".ndjson"})
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
LAYER_SUFFIX = ".svl"
JSON_SUFFIX = ".json"
LABEL_SUFFIXES = TEXT_SUFFIXES | JSON_LINES_SUFFIXES | WORKBOOK_SUFFIXES | {LAYER_SUFFIX}
# Labels that are not read, but whose presence must be told: Praat, ELAN, JAMS and the like.
UNREAD_SUFFIXES = frozenset({".textgrid", ".eaf", ".jams", ".rttm", ".sv", ".parquet"})

# What a tool adds to a recording's name, besides anything after a dot (`.Table.1.selections`).
SIDE_FILE_ENDING = re.compile(
    r"([ _-](labels?|annotations?|selections?|segments|regions|events|scores|detections|results"
    r"|table|raven|audacity))+$"
)

SECONDS = ("", "s", "sec", "secs", "seconds")
MILLISECONDS = ("ms", "msec", "millisecond", "milliseconds")


def _times(*names: str) -> tuple[str, ...]:
    return tuple(
        name + time + unit
        for units in (SECONDS, MILLISECONDS)
        for name in names
        for time in ("", "time")
        for unit in units
    )


def _of_a_part(name: str) -> tuple[str, ...]:
    return tuple(part + name for part in ("event", "segment", "window", "t", "time"))


# These often hold keywords or codes beside the class, which has a heading of the user's own.
VAGUE_LABELS = ("tag", "tags", "target")
# The headings of each role, best first. `recording` is the file unless another column is.
HEADINGS = {
    "path": (
        *("path", "filepath", "audiopath", "relativepath", "file", "filename", "audiofile"),
        *("audiofilename", "audiofilepath", "soundfile", "soundfiles", "wavfile", "wavpath"),
        "slicefilename",  # UrbanSound8K
        "fname",  # FSD50K
        "notatedpath",  # crowsetta
        "infile",  # Kaleidoscope
        *("audio", "wav", "clip", "recording", "name"),
    ),
    "label": (
        *("label", "labels", "eventlabel", "eventlabels", "scenelabel", "scene", "classname"),
        *("classlabel", "class", "classes", "category", "annotation", "species"),
        "primarylabel",  # BirdCLEF
        "manualid",  # Kaleidoscope, by a person
        *("commonname", "scientificname", "speciescode"),  # BirdNET
        *("autoid", "top1match"),  # Kaleidoscope, by its classifier
        *VAGUE_LABELS,
    ),
    "group": (
        *("group", "groups", "groupid", "identifier", "srcfile", "fsid", "site", "siteid"),
        *("location", "locationid", "session", "sessionid", "recording", "recordingid"),
    ),
    "fold": ("fold", "folds", "foldid", "kfold", "split", "subset", "set", "partition"),
    "start": _times("start", "begin", "onset", "from", *_of_a_part("start"), "eventonset", "tmin"),
    "end": _times("end", "stop", "offset", "to", *_of_a_part("end"), "eventoffset", "tmax"),
    "duration": _times("duration", "length"),
}
# Surveys list each class that was listened for, with one of these to say whether it was there.
PRESENCE = ("present", "presence", "detected")
ABSENT = frozenset({"0", "0.0", "false", "no", "n", "absent"})
# An offset is a start where it comes with a duration and no other start, as in Kaleidoscope.
OFFSETS = _times("offset")
# Sonic Visualiser's start. In a table of files it is more likely the time of day.
LAYER_START = "time"
# DAS's label. In a table without times it is more likely the file.
EVENT_NAME = "name"
# DCASE lists a recording without events on a row that leaves this column empty.
EVENT_LABEL = "eventlabel"
# What tools write in place of a class: where nothing was heard, and where it was not identified.
NOTHING_HEARD = re.compile(r"no[ _-]?(call|detection)s?", re.IGNORECASE)
UNIDENTIFIED = re.compile(r"no[ _-]?id|\?+", re.IGNORECASE)
# In Kaleidoscope's columns, and only there, `Noise` says that there was no call.
KALEIDOSCOPE_LABELS, KALEIDOSCOPE_NOISE = ("manualid", "autoid"), "noise"
# Columns that hold the folders of a file's path, outermost first.
FOLDERS = ("indir", "directory", "folder")
# Columns that name one class in several ways, so that the choice between them needs no note.
SYNONYMS = ({"category", "target"}, {"commonname", "scientificname", "speciescode", "top1match"})
# A column and its value, by which a table says that nobody listened between its rows.
REST_COLUMN, UNHEARD = "rest_of_file", "unheard"
# The columns that `predict` writes before its classes, which may have any name.
PREDICTION_COLUMNS = ["file", "label", "familiar", "probability"]
DETECTION_COLUMNS = ["file", "labels", "familiar"]
