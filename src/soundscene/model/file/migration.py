"""Older model files, as the JSON of today's format."""

from typing import Any

_DESCRIPTOR_NAMES = {
    "BandStatistics": "band statistics",
    "Wavelet": "MFDWC",
    "Cepstrum": "cepstrum",
    "Frames": "frames",
    "Hog": "HOG",
}


def from_version_1(model: dict[str, Any]) -> None:
    """Name each descriptor, and store the numbers that format 1 left to the code."""
    model["decision"] = {"kind": "Softmax"}
    for branch, chain in zip(model["system"]["branches"], model["chains"], strict=True):
        recipe, classifier = branch["recipe"], chain["classifier"]
        descriptor = recipe.pop("descriptor")
        if descriptor["kind"] == "Textures":
            recipe["descriptors"] = [{"kind": name} for name in descriptor["textures"]]
        else:
            recipe["descriptors"] = [descriptor | {"kind": _DESCRIPTOR_NAMES[descriptor["kind"]]}]
        is_linear = classifier["kind"] == "Linear"
        chain["novelty"] = {
            "centres": chain.pop("centres"),
            "top_weight": 0.2 if is_linear else 1.0,
            "negative_weight": 0.06 if is_linear else 0.0,
            "distance_weight": 0.5,
            "floors": [floor | {"weight": 10.0} for floor in chain.pop("floors", [])],
        }
        if classifier["kind"] == "PairwiseSvm":
            classifier["slope"] = 3.0
        if classifier["kind"] == "Perceptron":
            classifier["vote"] = 5.0


def from_version_2(model: dict[str, Any]) -> None:
    """Format 3 only adds fields, such as the frame branch, whose defaults are true of format 2."""


# The first brings format 1 to format 2, and so on.
MIGRATIONS = (from_version_1, from_version_2)
