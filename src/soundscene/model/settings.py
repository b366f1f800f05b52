"""A system's records: its recipes, its classifiers and its branches."""

from typing import Annotated, ClassVar, Literal, TypeAlias

from msgspec import Meta

from soundscene.features.descriptors import AnyDescriptor, Network
from soundscene.features.front_ends import FrontEnd, Samples
from soundscene.features.network import NetworkFile
from soundscene.features.parameters import Count, Hertz, LowerEdge, Rate, Seconds, Settings

# Values to search, the default first.
Grid: TypeAlias = Annotated[
    tuple[Annotated[float, Meta(gt=0, le=1e9)], ...], Meta(min_length=1, max_length=16)
]


class Ridge(Settings, frozen=True):
    """Ridge regression on one-hot targets that are relaxed `relaxations` times.

    With `magnitudes`, it also uses the summed absolute value of each run of that many values.
    """

    title: ClassVar[str] = "ridge"
    penalty: Annotated[float, Meta(ge=0.01, le=1e6)] = 0.25
    relaxations: Annotated[int, Meta(ge=0, le=100)] = 8
    magnitudes: Annotated[int, Meta(ge=0, le=512)] = 0


class Svm(Settings, frozen=True):
    """One-against-one RBF SVM. `gamma` is divided by the number of values in a row.

    With `votes` a class scores its pairwise wins, as in libsvm; otherwise its margins.
    """

    title: ClassVar[str] = "SVM"
    C: Grid = (10.0, 2.0, 100.0)
    gamma: Grid = (0.25, 0.0625, 1.0)
    votes: bool = False


class Gmm(Settings, frozen=True):
    """A diagonal Gaussian mixture per class, fitted to a sample of at most `most_rows` rows."""

    title: ClassVar[str] = "GMM"
    components: Count = 16
    iterations: Count = 40
    most_rows: Annotated[int, Meta(ge=1000, le=10**7)] = 150_000


class Mlp(Settings, frozen=True):
    """Layers of ReLUs whose rows vote, fitted to a sample of at most `most_rows` rows."""

    title: ClassVar[str] = "MLP"
    layers: Annotated[tuple[Count, ...], Meta(max_length=8)] = (50, 50)
    epochs: Count = 200
    weight_decay: Annotated[float, Meta(ge=0, le=100)] = 0.03
    most_rows: Annotated[int, Meta(ge=1000, le=10**7)] = 100_000


Classifier: TypeAlias = Ridge | Svm | Gmm | Mlp


class Recipe(Settings, frozen=True, cache_hash=True):
    """How a window becomes rows, and how many augmented copies of it are trained on.

    A window much longer than `span` is described in equal parts of about that length.
    With `close_gaps`, digital silence is first cut out of it, and so is a steady background
    around an event that stands `trim` decibels above it.
    """

    front_end: FrontEnd
    descriptors: Annotated[tuple[AnyDescriptor, ...], Meta(min_length=1, max_length=32)]
    copies: Annotated[int, Meta(ge=0, le=32)] = 0
    span: Seconds | None = None
    close_gaps: bool = False
    trim: Annotated[float, Meta(ge=10, le=120)] | None = None

    def __post_init__(self) -> None:
        if self.is_frame_wise and len(self.descriptors) > 1:
            raise ValueError("A descriptor of every frame cannot stand beside others")
        if any(
            one.takes_samples != isinstance(self.front_end, Samples) for one in self.descriptors
        ):
            raise ValueError("Expected descriptors that all take what the front end gives")

    @property
    def is_band_wise(self) -> bool:
        """Whether a row is a (bands, values) matrix, which a filter bank can pool."""
        return len(self.descriptors) == 1 and self.descriptors[0].is_band_wise

    @property
    def is_frame_wise(self) -> bool:
        """Whether there is a row per frame."""
        return any(descriptor.is_frame_wise for descriptor in self.descriptors)

    @property
    def is_saveable(self) -> bool:
        """Whether it is data alone, with no function of the user's."""
        return all(descriptor.is_saveable for descriptor in self.descriptors)

    def memory_per_frame(self, bands: int) -> float:
        """Roughly how many values its descriptors hold at once for each frame."""
        return max(descriptor.memory_per_frame(bands) for descriptor in self.descriptors)


class Branch(Settings, frozen=True):
    """One way from a window to class scores. `filters` defaults to max(classes - 1, 8)."""

    recipe: Recipe
    classifier: Classifier = Svm()
    bank: Literal["learned", "uniform", "pca", "fda"] | None = None
    filters: Count | None = None
    smoothness: Annotated[float, Meta(ge=0, le=1e4)] = 10.0

    def __post_init__(self) -> None:
        if self.bank and not self.recipe.is_band_wise:
            raise ValueError("A filter bank needs a band-wise descriptor, as hog and logmel have")


class DetectorSettings(Settings, frozen=True, tag="Detection"):
    """What makes a system a detector.

    Its thresholds give the best F1, or else `false_alarms` per hour for each class. It trains on
    `mixtures` of its windows; by default their number follows the data's size.
    """

    false_alarms: Annotated[float, Meta(gt=0, le=3600)] | None = None
    mixtures: Annotated[int, Meta(ge=0, le=200_000)] | None = None


class System(Settings, frozen=True):
    """Branches whose scores are fused. Training gives a detector one more, for its `frames`.

    `window`, `rate` and `highest`, the top of the band, default to what the data supports.
    The band starts at `lowest`.
    """

    name: str
    branches: Annotated[tuple[Branch, ...], Meta(min_length=1, max_length=16)]
    window: Seconds | None = None
    rate: Rate | None = None
    calibrate: bool = True
    highest: Hertz | None = None
    detection: DetectorSettings | None = None
    lowest: LowerEdge = 0.0
    frames: Branch | None = None

    @property
    def every_branch(self) -> tuple[Branch, ...]:
        """The branches that score windows, and then any that scores frames."""
        return (*self.branches, self.frames) if self.frames else self.branches

    @property
    def is_saveable(self) -> bool:
        """Whether it is data alone, with no function of the user's."""
        return all(recipe.is_saveable for recipe in self.recipes)

    @property
    def networks(self) -> list[NetworkFile]:
        """The files of the pretrained networks that it needs."""
        descriptors = (one for recipe in self.recipes for one in recipe.descriptors)
        return [one.network for one in descriptors if isinstance(one, Network) and one.network]

    @property
    def recipes(self) -> tuple[Recipe, ...]:
        """The branches' recipes, each once."""
        return tuple(dict.fromkeys(branch.recipe for branch in self.every_branch))
