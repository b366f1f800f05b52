"""Self-contained HTML pages, which run no script and fetch nothing.

Every list on a page has a greatest length and every text is shortened, so that a page stays under
10 MB whatever the data.
"""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from soundscene.audio.clips import Clip
from soundscene.base.arrays import Floats
from soundscene.base.wording import decimal, duration, percent, shortened
from soundscene.evaluation.result import Result, differences
from soundscene.learning.leakage.hashes import was_trained_on
from soundscene.model.explain import explain
from soundscene.model.model import Model
from soundscene.model.systems import settings_of, steps_of
from soundscene.model.verdicts.decisions import LEAST_EVIDENCE
from soundscene.report import charts, figures
from soundscene.report.mistakes import clip_name, worst_mistakes

_MOST_SYSTEMS_LISTED, _MOST_SYSTEMS_DETAILED = 100, 3
_MOST_CAVEATS = 20
_PIXELS_PER_INCH = 96


class Picture(NamedTuple):
    """A figure as a data URL, and its size in CSS pixels."""

    url: str
    width: int
    height: int


class Span(NamedTuple):
    """Where a curve over frequency is highest, and the run around that over half its height."""

    low: float
    peak: float
    high: float


def evaluation_page(results: Sequence[Result], *, title: str, audio: bool) -> str:
    """How good some systems are and where they fail. With `audio`, the mistakes can be heard."""
    ranked = sorted(results, key=lambda result: -result.score)[:_MOST_SYSTEMS_LISTED]
    caveats = dict.fromkeys(caveat for result in ranked for caveat in result.caveats)
    return render(
        "evaluation.html",
        title=title,
        best=ranked[0],
        others=list(zip(ranked[1:], differences(ranked), strict=True)),
        unlisted=len(results) - len(ranked),
        caveats=list(caveats)[:_MOST_CAVEATS],
        details=[
            (result, worst_mistakes(result, audio)) for result in ranked[:_MOST_SYSTEMS_DETAILED]
        ],
    )


def explanation_page(model: Model, *, title: str, clip: Clip | None) -> str:
    """What a model holds and which frequencies it listens to, and why it labels a clip so."""
    return render(
        "explanation.html",
        title=title,
        model=model,
        meanings={one.name: one.meaning for own in model.system.recipes for one in own.descriptors},
        steps=list(map(steps_of, model.system.every_branch)),
        settings=[(key, text) for key, text in settings_of(model.system) if text != "None"],
        banks=[
            (branch, stage, [_span(curve, stage.frequencies) for curve in stage.filters.T])
            for branch, stage in model.filter_banks
        ],
        name=None if clip is None else clip_name(clip),
        is_known=clip is not None and was_trained_on(model, clip),
        explanation=None if clip is None else explain(model, clip),
    )


def _span(curve: Floats, frequencies: Floats) -> Span:
    heights = np.abs(curve)
    peak = int(heights.argmax())
    under = np.flatnonzero(heights < heights[peak] / 2)
    low = under[under < peak].max(initial=-1) + 1
    high = under[under > peak].min(initial=len(heights)) - 1
    return Span(*frequencies[[low, peak, high]])


def render(template: str, **values: object) -> str:
    """One of the package's templates, filled in with its values escaped."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("soundscene.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        charts=charts,
        least_evidence=LEAST_EVIDENCE,
        most_confused=figures.most_confused,
        zip=zip,
    )
    environment.filters.update(
        data_url=_data_url,
        decimal=decimal,
        duration=duration,
        hertz=lambda value: f"{float(f'{value:.3g}'):,.0f}",
        percent=lambda share: percent(share).replace(" ", "\N{NO-BREAK SPACE}"),
        picture=_picture,
        short=lambda value, most=60: shortened(value, most),
    )
    return environment


def _picture(figure: Figure) -> Picture:
    figure.set_dpi(2 * _PIXELS_PER_INCH)  # Sharp on dense screens.
    width, height = (round(inches * _PIXELS_PER_INCH) for inches in figure.get_size_inches())
    return Picture(_data_url(figures.render(figure, "png"), "image/png"), width, height)


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
