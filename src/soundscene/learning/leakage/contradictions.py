"""Reporting a sound that one clip has in a class, and another clip outside that class."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from soundscene.audio.clips import name_of, path_of
from soundscene.base.errors import note, some
from soundscene.data.annotations import Annotation
from soundscene.data.dataset import Dataset
from soundscene.learning.leakage.duplicates import Duplicate
from soundscene.learning.leakage.signatures import Signature
from soundscene.model.verdicts.predictions import BACKGROUND, Label
from soundscene.numerics.components import shared_keys

_WHOLE = 0.8  # Of a clip. Its label need not be true of a smaller part.


class _Claim(NamedTuple):
    """The classes that are surely in a stretch of a clip, and those that may be."""

    sure: frozenset[Label]
    possible: frozenset[Label]


def note_contradictions(
    dataset: Dataset,
    hashes: Sequence[int],
    signatures: Sequence[Signature],
    copies: Sequence[Duplicate],
) -> None:
    """Name the identical clips and the `copies` whose labels cannot both be right."""
    identical = [
        Duplicate((first, later), (0, 0), len(signatures[first].fingerprint))
        for later, first in shared_keys(zip(hashes, strict=True)).tolist()
        if first != later
    ]
    same = (copy for copy in copies if not _may_differ(dataset, copy))
    found = dict(_contradictions(dataset, signatures, [*identical, *same]))
    if found:
        note(
            "one sound has opposite labels, and both are used until one is removed or corrected: "
            + some(sorted(found.values()))
        )


def _may_differ(dataset: Dataset, copy: Duplicate) -> bool:
    """Whether each of two matched clips may be labelled for a sound of its own.

    Regions of one file may overlap. Recordings with timed labels are mostly background, and match
    if they share that, whatever was mixed into it.
    """
    first, second = (path_of(dataset.clips[index]) for index in copy.clips)
    is_one_file = first is not None and first == second
    return is_one_file or all(dataset.annotations[index].is_timed for index in copy.clips)


def _contradictions(
    dataset: Dataset, signatures: Sequence[Signature], copies: Sequence[Duplicate]
) -> Iterator[tuple[frozenset[int], str]]:
    for clips, skipped, frames in copies:
        first, second = claims = [
            _claim(dataset.annotations[index], signatures[index], skip, frames)
            for index, skip in zip(clips, skipped, strict=True)
        ]
        if first.sure - second.possible or second.sure - first.possible:
            names = (name_of(dataset.clips[index]) for index in clips)
            labels = (";".join(sorted(map(str, one.possible))) or BACKGROUND for one in claims)
            yield frozenset(clips), " and ".join(sorted(map("{} ({})".format, names, labels)))


def _claim(annotation: Annotation, signature: Signature, skipped: int, frames: int) -> _Claim:
    start, end = (signature.start + at / signature.frame_rate for at in (skipped, skipped + frames))
    during = annotation.during(start, end)
    if not annotation.is_timed:
        is_whole = frames >= _WHOLE * len(signature.fingerprint)
        return _Claim(during.classes if is_whole else frozenset(), during.classes)
    # Most of the event lies in the stretch, or most of the stretch in the event.
    sure = (
        label
        for onset, offset, label in during.events
        if 2 * (min(end, offset) - max(start, onset)) > min(end - start, offset - onset)
    )
    return _Claim(frozenset(sure), during.classes)
