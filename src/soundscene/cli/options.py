"""Arguments that mean the same in every command."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from typer import Argument, Option

from soundscene.base.errors import UsageError
from soundscene.model.verdicts.decisions import LONGEST_SMOOTHING

Data: TypeAlias = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A folder of class folders, a label table, or the root of a public set.",
        readable=False,
    ),
]
Sources: TypeAlias = Annotated[
    list[Path],
    Argument(
        metavar="DATA...",
        help="A folder of class folders, a label table, or the root of a public set. "
        "Several are joined.",
        readable=False,
    ),
]
ModelFile: TypeAlias = Annotated[
    Path, Argument(metavar="MODEL", help="A model file from `train`.", readable=False)
]
Paths: TypeAlias = Annotated[
    list[Path], Argument(metavar="PATH...", help="Audio files, or folders of them.", readable=False)
]
Output: TypeAlias = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to the screen.")
]
SYSTEM_HELP = "One of `soundscene systems`, or `a+b` to fuse the scores of several."
SystemName: TypeAlias = Annotated[str, Option(metavar="NAME", help=SYSTEM_HELP)]
Set: TypeAlias = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a setting of the system; `soundscene systems NAME` lists them.",
    ),
]
GroupBy: TypeAlias = Annotated[
    str | None,
    Option(
        metavar="REGEX",
        help="Files whose paths give the same match (or first capture) share a recording, and "
        "stay on one side of every split.",
    ),
]
LabelBy: TypeAlias = Annotated[
    str | None,
    Option(metavar="REGEX", help="The class is this match (or first capture) in each file's name."),
]
Columns: TypeAlias = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=HEADING",
        help="Name a label table's path, label, group, fold, start, end or duration column.",
    ),
]
Channel: TypeAlias = Annotated[
    int | None, Option(min=1, metavar="N", help="Use this channel, from 1, and not the mix.")
]
Smoothing: TypeAlias = Annotated[
    float | None,
    Option(
        min=0,
        max=LONGEST_SMOOTHING,
        metavar="SECONDS",
        help="How long a scene must last to get its own segment. 0 turns smoothing off. "
        "Default: one window. For a detector, the longest pause within an event; by default, none.",
    ),
]
Detect: TypeAlias = Annotated[
    bool,
    Option("--detect", help="Train a detector, which gives every class that is present, or none."),
]
Classify: TypeAlias = Annotated[
    bool,
    Option(
        "--classify",
        help="Train a classifier, even if regions leave much of their recordings unlabelled.",
    ),
]
FalseAlarms: TypeAlias = Annotated[
    float | None,
    Option(
        metavar="PER_HOUR",
        help="Set a detector's thresholds for this many false alarms per hour in each class. "
        "Default: the thresholds with the best F1.",
    ),
]
Unlabelled: TypeAlias = Annotated[
    Literal["background", "ignore"] | None,
    Option(
        help="How a detector treats the unlabelled parts of a recording with regions. Default: "
        "background, unless some region is labelled as background or the table is from `label`."
    ),
]
Thresholds: TypeAlias = Annotated[
    list[str] | None,
    Option(
        "--threshold",
        metavar="[CLASS=]P",
        help="Override a detector's probability threshold, for all classes or for one.",
    ),
]
Timezone: TypeAlias = Annotated[
    str | None,
    Option(
        metavar="ZONE",
        help="Give clock times in this zone, such as Europe/Paris or UTC-3. "
        "Default: as the recorder kept them.",
    ),
]
RecorderTimezone: TypeAlias = Annotated[
    str | None,
    Option(
        metavar="ZONE",
        help="The zone that the recorder's clock kept, for files that do not say. "
        "Default: --timezone.",
    ),
]
OverrideZone: TypeAlias = Annotated[
    bool,
    Option(
        "--override-zone", help="Use --recorder-timezone even for files that name another zone."
    ),
]
Jobs: TypeAlias = Annotated[
    int | None,
    Option("--jobs", "-j", min=1, metavar="N", help="Files at once. Default: one per core."),
]
Scheduler: TypeAlias = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Spread the files over a Dask cluster whose workers see them at the same paths. "
        "Keep a scheduler on a trusted network.",
    ),
]
Force: TypeAlias = Annotated[
    bool,
    Option(
        "--force",
        help="Replace an output that is write-protected, or is not on record as an unchanged file "
        "of that kind that soundscene wrote. An input is never replaced.",
    ),
]
Cache: TypeAlias = Annotated[
    Path | None,
    Option(
        "--cache",
        metavar="DIR",
        envvar="SOUNDSCENE_CACHE",
        help="Keep each file's results here, up to 2 GiB. Default: your user's cache folder.",
    ),
]
NoCache: TypeAlias = Annotated[bool, Option("--no-cache", help="Neither read nor fill the cache.")]
Seed: TypeAlias = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="Seeds the folds and all random choices.")
]


def parse_pairs(pairs: list[str] | None, usage: str = "--set takes KEY=VALUE") -> dict[str, str]:
    """The values of a repeated KEY=VALUE option, by key."""
    values = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"{usage}, got {pair!r}")
        values[key.strip()] = value.strip()
    return values
