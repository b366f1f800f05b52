"""An evaluation's most confident mistakes, under names that give away no private folder."""

from collections.abc import Iterable
from dataclasses import replace
from functools import singledispatch
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundscene.audio.clips import Clip, Excerpt, name_of, path_of
from soundscene.base.files import absolute_parts
from soundscene.base.wording import clock
from soundscene.data.groups import shared_depth
from soundscene.evaluation.classifier_result import Evaluation
from soundscene.evaluation.detector_result import DetectionEvaluation, DetectionMistake
from soundscene.evaluation.result import Result
from soundscene.model.verdicts.predictions import BACKGROUND, Label
from soundscene.report.excerpts import Playable, excerpt_around, loudest_excerpt

_MOST_MISTAKES = 10
_MOST_PARTS = 3  # Clips from unrelated places have only the root in common.


class Mistake(NamedTuple):
    """A clip of class `label`, taken for `predicted` with some probability."""

    name: str
    label: Label
    predicted: Label
    probability: float
    excerpt: Playable | None


@singledispatch
def worst_mistakes(result: Result, audio: bool) -> list[Mistake]:
    """The mistakes that a page plays."""
    raise NotImplementedError


@worst_mistakes.register
def _confident_mistakes(result: Evaluation, audio: bool) -> list[Mistake]:
    """The wrong answers of highest probability. A recording's repeated mistake is given once."""
    confidence = result.probabilities.max(axis=1)
    order = np.argsort(-confidence, kind="stable")
    firsts: dict[tuple[int, int, int], int] = {}
    for item in order[~result.right[order]]:
        firsts.setdefault((result.groups[item], result.truth[item], result.predicted[item]), item)
    depth = _common_depth(result.clips)
    return [
        Mistake(
            clip_name(result.clips[item], depth),
            result.classes[result.truth[item]],
            result.classes[result.predicted[item]],
            float(confidence[item]),
            loudest_excerpt(result.clips[item]) if audio else None,
        )
        for item in list(firsts.values())[:_MOST_MISTAKES]
    ]


@worst_mistakes.register
def _false_alarms_and_misses(result: DetectionEvaluation, audio: bool) -> list[Mistake]:
    """A detector's worst mistakes of each kind, each with the sound around it."""
    depth = _common_depth(result.clips)

    def played(one: DetectionMistake, label: Label, predicted: Label) -> Mistake:
        name = f"{clip_name(path_of(one.clip) or one.clip, depth)}, at {clock(one.time)}"
        excerpt = excerpt_around(one.clip, one.time) if audio else None
        return Mistake(name, label, predicted, one.probability, excerpt)

    alarms, misses = result.worst_false_alarms(_MOST_MISTAKES), result.worst_misses(_MOST_MISTAKES)
    return [
        *(played(one, BACKGROUND, one.label) for one in alarms),
        *(played(one, one.label, BACKGROUND) for one in misses),
    ]


def clip_name(clip: Clip, depth: int = -1) -> str:
    """A clip's name from part `depth` of its path on; by default without any folder."""
    if (path := path_of(clip)) is None:
        return name_of(clip)
    name = Path(*absolute_parts(path)[depth:][-_MOST_PARTS:]).as_posix()
    return name_of(replace(clip, path=name) if isinstance(clip, Excerpt) else name)


def _common_depth(clips: Iterable[Clip]) -> int:
    folders = {path.parent for path in map(path_of, clips) if path}
    return max(1, shared_depth(list(map(absolute_parts, folders))))
