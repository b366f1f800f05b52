"""Every system by name, and how a user changes one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec
from msgspec.structs import asdict, fields, replace

from soundscene.base.errors import UsageError
from soundscene.features.descriptors import (
    DESCRIPTORS,
    BandStatistics,
    Cepstrum,
    Descriptor,
    Frames,
    Hog,
    Network,
    Wavelet,
)
from soundscene.features.front_ends import WIDE_MEL, ConstantQ, Mel, Samples
from soundscene.features.network import NetworkFile
from soundscene.features.parameters import Settings
from soundscene.features.user_function import Feature, Function
from soundscene.model.settings import Branch, DetectorSettings, Gmm, Mlp, Recipe, Ridge, System

Step = TypeVar("Step")
# A name, a function from a window of audio to a 1-D array, or a list of those to fuse.
SystemLike: TypeAlias = str | Feature | Sequence[str | Feature]


def _on_mel(descriptor: Descriptor) -> Branch:
    return Branch(Recipe(Mel(), (descriptor,)))


_DCASE_MEL = Mel(frame=0.04, hop=0.02, bands=40, mel_scale="slaney", pre_emphasis=0.0, n_fft=2048)
_TEXTURES = (
    "mfdwc",
    "hog",
    "binary-patterns",
    "loudness-patterns",
    "ripples",
    "rhythm",
    "band-covariance",
    "band-coupling",
    "shape-covariance",
    "texture-covariance",
    "fluctuation",
)
_DEFAULT = Recipe(
    WIDE_MEL,
    tuple(DESCRIPTORS[name]() for name in _TEXTURES),
    copies=3,
    span=10.0,
    close_gaps=True,
    trim=30.0,
)
_CQT_HOG = Recipe(ConstantQ(), (Hog(),))

BRANCHES: dict[str, Branch] = {
    "default": Branch(_DEFAULT, Ridge()),
    # Waldekar and Saha, Table 3.
    "mfdwc": _on_mel(Wavelet()),
    "mfcc": _on_mel(Cepstrum()),
    "nobtc": _on_mel(Cepstrum(coefficients=None, blocks=3, deltas=1)),
    "logmel": _on_mel(BandStatistics()),
    "mfcc-gmm": Branch(Recipe(_DCASE_MEL, (Cepstrum(delta_frames=9, per_frame=True),)), Gmm()),
    "logmel-mlp": Branch(Recipe(replace(_DCASE_MEL, magnitude=True), (Frames(),)), Mlp()),
    # Kobayashi and Ye, Table 1.
    "hog": Branch(_CQT_HOG),
    "hog-learned": Branch(_CQT_HOG, bank="learned"),
    "hog-uniform": Branch(_CQT_HOG, bank="uniform"),
    "hog-pca": Branch(_CQT_HOG, bank="pca"),
    "hog-fda": Branch(_CQT_HOG, bank="fda"),
    # A pretrained network of the user's choice.
    "network": Branch(Recipe(Samples(), (Network(),)), Ridge()),
    # Waldekar and Saha, Table 2; its other four rows fuse these.
    "WA": _on_mel(Wavelet(("WA",))),
    "WA_dA": _on_mel(Wavelet(("WA", "dA"))),
    "WD": _on_mel(Wavelet(("WD",))),
    "WD_dD": _on_mel(Wavelet(("WD", "dD"))),
    "W": _on_mel(Wavelet(("WA", "WD"))),
    "W_d": _on_mel(Wavelet(("WA", "WD", "dA", "dD"))),
    "WA_dA_WD": _on_mel(Wavelet(("WA", "dA", "WD"))),
}

_NOT_SETTINGS = {"name", "function", "branches", "recipe", "front_end", "descriptors", "classifier"}
_NOT_SETTINGS |= {"detection", "frames"}
_NOT_SETTINGS |= {"per_frame"}  # Only the baselines' classifiers can take that many rows.
_TEXTURES_KEY = "textures"  # The names of the descriptors, in a recipe that has several.


def find_system(name: SystemLike, settings: Mapping[str, object] | None = None) -> System:
    """The system called `name`, where `a+b` fuses two, with any settings changed."""
    return find_systems([name], settings)[0]


def find_systems(
    names: Sequence[SystemLike],
    settings: Mapping[str, object] | None = None,
    *,
    form: Callable[[System], System] = lambda system: system,
) -> list[System]:
    """Systems by name, in a task's `form`. A setting changes every step that has it."""
    systems = [form(_named(name)) for name in names]
    # These two come first, as they bring settings of their own.
    pairs = sorted((settings or {}).items(), key=lambda one: one[0] not in ("bank", _TEXTURES_KEY))
    for key, value in pairs:
        known = sorted({known for system in systems for known, _ in settings_of(system)})
        titles = ", ".join(system.name for system in systems)
        if key not in known:
            raise UsageError(f"no setting {key!r} in {titles}; there are: {', '.join(known)}")
        try:
            systems = [_changed(system, key, value) for system in systems]
        except ValueError as error:
            cause = str(error).split(" - at ")[0]
            raise UsageError(f"{key}={value} does not suit {titles}: {cause}") from error
    return systems


def settings_of(system: System) -> list[tuple[str, str]]:
    """Every setting that a system has, with its value as `--set` takes it."""
    pairs = (pair for step in _steps(system) for pair in _own_settings(step).items())
    return list(dict.fromkeys((key, _as_text(value)) for key, value in pairs))


def steps_of(branch: Branch) -> str:
    """A branch's steps in a few words."""
    first, *others = descriptors = branch.recipe.descriptors
    described = f"{len(descriptors)} texture descriptors" if others else first.name
    bank = [f"{branch.bank} filter bank"] if branch.bank else []
    return " > ".join([branch.recipe.front_end.title, described, *bank, branch.classifier.title])


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_as_text, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _named(system: SystemLike) -> System:
    parts: list[tuple[str, Branch]] = []
    for item in system if isinstance(system, list | tuple) else [system]:
        if callable(item):
            own = Function(item)
            parts.append((own.name, Branch(Recipe(Samples(), (own,)))))
            continue
        for name in map(str.strip, str(item).split("+")):
            if name not in BRANCHES:
                raise UsageError(f"no system {name!r}; there are: {', '.join(BRANCHES)}")
            parts.append((name, BRANCHES[name]))
    if not parts:
        raise UsageError("system must be a name, a function or a list of them, got an empty list")
    return System("+".join(name for name, _ in parts), tuple(branch for _, branch in parts))


def as_detector(system: System) -> System:
    """The same descriptors under ridge regression, the one classifier that fits sets of labels."""
    if any(recipe.is_frame_wise for recipe in system.recipes):
        raise UsageError(f"{system.name} votes frame by frame, so it cannot be a detector")
    branches = tuple(
        replace(branch, recipe=replace(branch.recipe, copies=0), classifier=Ridge(magnitudes=4))
        for branch in system.branches
    )
    return replace(system, branches=branches, detection=DetectorSettings())


def _own_settings(step: Settings) -> dict[str, object]:
    """The settings that have an effect in one step."""
    own = {key: value for key, value in asdict(step).items() if key not in _NOT_SETTINGS}
    if isinstance(step, Recipe) and len(step.descriptors) > 1:
        own[_TEXTURES_KEY] = tuple(descriptor.name for descriptor in step.descriptors)
    if isinstance(step, Recipe) and isinstance(step.front_end, Samples):
        return {}
    if isinstance(step, ConstantQ):
        del own["lowest"]  # The system's setting of that name overrides it.
    if isinstance(step, Branch) and not step.bank:
        return {"bank": None} if step.recipe.is_band_wise else {}
    return own


def _changed(step: Step, key: str, value: Any) -> Step:
    """A record, or a tuple of them, with a setting changed at every depth."""
    if isinstance(step, tuple):
        return type(step)(_changed(child, key, value) for child in step)
    if not isinstance(step, Settings):
        return step
    values = {name: _changed(child, key, value) for name, child in asdict(step).items()}
    if key in (own := _own_settings(step)):
        value = value.tolist() if hasattr(value, "tolist") else value
        value = None if str(value).lower() == "none" else value
        if isinstance(own[key], tuple) and not isinstance(value, list | tuple):
            value = value.split(",") if isinstance(value, str) else [value]
        if key == _TEXTURES_KEY:
            if not set(value) <= set(DESCRIPTORS):
                raise ValueError(f"Expected some of {', '.join(DESCRIPTORS)}")
            key, value = "descriptors", [{"kind": name} for name in dict.fromkeys(value)]
        [kind] = (field.type for field in fields(step) if field.name == key)
        values[key] = msgspec.convert(value, kind, strict=False, dec_hook=_network_file)
    return type(step)(**values)


def _network_file(_: type, path: Any) -> NetworkFile:
    return NetworkFile(Path(path).expanduser())


def _steps(step: object) -> Iterator[Settings]:
    if isinstance(step, Settings):
        yield step
        step = msgspec.structs.astuple(step)
    if isinstance(step, tuple):
        for child in step:
            yield from _steps(child)
