"""Several data sets as one."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from soundscene.audio.clips import Excerpt, path_of
from soundscene.base.errors import InputError, note, some
from soundscene.base.files import absolute_parts
from soundscene.base.wording import counted
from soundscene.data.cut_names import CUT_NAME, cut_tags, escaped, recording_hash
from soundscene.data.dataset import Dataset
from soundscene.data.formats.vocabulary import REST_COLUMN, UNHEARD
from soundscene.data.groups import Groups, recordings_by_name
from soundscene.data.read.class_names import one_spelling
from soundscene.data.regions import is_region
from soundscene.numerics.components import components, shared_keys


def concatenated(parts: Sequence[Dataset]) -> Dataset:
    """Every clip of some data sets in turn, without their folds. A missing cell is blank."""
    count, clips = sum(len(part.clips) for part in parts), 0
    headings: dict[str, str] = {}
    columns: defaultdict[str, list[str]] = defaultdict(lambda: [""] * count)
    for part in parts:
        for name, cells in part.columns.items():
            columns[headings.setdefault(name.casefold(), name)][clips : clips + len(cells)] = cells
        clips += len(part.clips)
    return Dataset(
        [clip for part in parts for clip in part.clips],
        [labels for part in parts for labels in part.labels],
        [group for part in parts for group in part.groups],
        " and ".join(dict.fromkeys(part.grouping for part in parts if part.grouping)),
        problems=[problem for part in parts for problem in part.problems],
        columns=dict(columns),
        label_files=[path for part in parts for path in part.label_files],
        sources=[number for number, part in enumerate(parts) for _ in part.clips],
    )


def joined(parts: Sequence[Dataset], names: Sequence[str]) -> Dataset:
    """Data sets that were read apart as one, with their `names` in the column `source`."""
    if split := [name for name, part in zip(names, parts, strict=True) if part.folds]:
        note(f"joined sources are split anew, so the folds of {some(split)} are not used")
    dataset = _with_cuts_as_regions(_with_one_path_per_file(concatenated(parts)))
    if "source" not in map(str.casefold, dataset.columns):
        dataset.columns["source"] = [names[number] for number in dataset.sources]
    texts = [str(event.label) for own in dataset.annotations for event in own.events]
    usual = one_spelling(" and ".join(names), {text: frozenset([text]) for text in texts}, texts)
    sets = [{min(usual[str(label)]) for label in own.classes} for own in dataset.annotations]
    dataset = replace(dataset.with_label_sets(sets), groups=_groups(dataset))
    return _each_label_once(dataset, names)


def _with_one_path_per_file(dataset: Dataset) -> Dataset:
    """A file has the path by which the first source names it."""
    firsts: dict[str, tuple[int, Path]] = {}
    clips, real = list(dataset.clips), cache(os.path.realpath)
    for index, (clip, source) in enumerate(zip(dataset.clips, dataset.sources, strict=True)):
        if own := path_of(clip):
            first, path = firsts.setdefault(real(own), (source, own))
            if first != source:
                clips[index] = replace(clip, path=path) if isinstance(clip, Excerpt) else path
    return replace(dataset, clips=clips)


def _with_cuts_as_regions(dataset: Dataset) -> Dataset:
    """A clip from `timeline --cut` is a region of its recording, if another source has that."""
    clips, paths = list(dataset.clips), [path_of(clip) or Path() for clip in dataset.clips]
    cuts = {i: cut for i, path in enumerate(paths) if (cut := CUT_NAME.fullmatch(path.stem))}
    names, originals = {cut["group"] for cut in cuts.values()}, {}
    for path in dict.fromkeys(paths if cuts else ()):
        if _cut_names(path) & names:
            with suppress(OSError):
                originals[recording_hash(path)] = path
    if not originals:
        return dataset
    rests = list(dataset.columns.get(REST_COLUMN, [""] * len(clips)))
    for index, cut in cuts.items():
        start, end = float(cut["start"]), float(cut["end"])
        original = originals.get(cut_tags(paths[index])[0])
        if original and start < end and not is_region(clips[index]):
            clips[index], rests[index] = Excerpt(original, start, end), UNHEARD
    return replace(dataset, clips=clips, columns=dataset.columns | {REST_COLUMN: rests})


def _groups(dataset: Dataset) -> Groups:
    """A group's name holds within its source. Only a recording ties two sources together."""
    recordings = list(_recordings([path_of(clip) or Path() for clip in dataset.clips]))
    holders = defaultdict(set)
    for source, keys in zip(dataset.sources, recordings, strict=True):
        for key in keys:
            holders[key].add(source)
    links = [
        [key for key in keys if len(holders[key]) > 1] + ([(source, group)] if group else [])
        for source, group, keys in zip(dataset.sources, dataset.groups, recordings, strict=True)
    ]
    numbers = components(len(links), [shared_keys(links)]).tolist()
    titles, taken = dict[int, str](), set[str]()
    for number, group, own in zip(numbers, dataset.groups, links, strict=True):
        title = group or next((key for key in own if isinstance(key, str)), None)
        if title and number not in titles:
            while title in taken:
                title += "'"
            titles[number] = title
            taken.add(title)
    return list(map(titles.get, numbers))


def _recordings(paths: Sequence[Path]) -> Iterator[list[Hashable]]:
    """What each file's recording is known by: its path, its name, or a cut clip's tag."""
    cuts = {path: cut["group"] for path in paths if (cut := CUT_NAME.fullmatch(path.stem))}
    cut_from = set(cuts.values())
    originals = {path: _cut_names(path) & cut_from for path in set(paths) - set(cuts) if cuts}
    present = set[str]().union(*originals.values())
    for path, name in zip(paths, recordings_by_name([path.stem for path in paths]), strict=True):
        if path in cuts:
            yield [path, cut_tags(path)[0] or name, *({cuts[path]} & present)]
        else:
            yield [path, *filter(None, [name]), *originals.get(path, ())]


def _cut_names(path: Path) -> set[str]:
    """The names that `timeline --cut` may give to a recording."""
    parts = absolute_parts(path)
    return {escaped("_".join(parts[depth:])) for depth in range(len(parts))}


def _each_label_once(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Labels add up, but a class that two sources mark at one place counts once.

    Regions come before whole files, and those of a source that labels every event before others.
    """
    clips, sources, is_complete = dataset.clips, dataset.sources, dataset.labels_every_event
    sets, problems = [set(own.classes) for own in dataset.annotations], list(dataset.problems)
    spans = [(one.start, one.end or 0) if is_region(one) else (0, float("inf")) for one in clips]
    by_file, dropped = defaultdict(list), set()
    for index in sorted(
        range(len(clips)), key=lambda i: (not is_region(clips[i]), -is_complete[i])
    ):
        by_file[path_of(clips[index]), getattr(clips[index], "channel", None)].append(index)
    shared = {key: own for key, own in by_file.items() if len({sources[i] for i in own}) > 1}
    for (path, _), indices in shared.items():
        wholes = [index for index in indices if sets[index] and not is_region(clips[index])]
        if any(sets[index] != sets[wholes[0]] for index in wholes):
            said = (f"{';'.join(sorted(map(str, sets[i])))} in {names[sources[i]]}" for i in wholes)
            problems.append(InputError(f"{path}: has more than one label: {', '.join(said)}"))
            dropped.update(wholes)
        kept = defaultdict[int, list[int]](list)
        for index in (one for one in indices if one not in dropped):
            (start, end), own = spans[index], sets[index]
            others = (i for source in kept if source != sources[index] for i in kept[source])
            near = [i for i in others if spans[i][0] < end and start < spans[i][1]]
            new = own.difference(*(sets[i] for i in near))
            if same := [i for i in near if spans[i] == spans[index]]:
                sets[same[0]] |= new
            if same or (own and not new):
                dropped.add(index)
            else:
                sets[index] = new
                kept[sources[index]].append(index)
    if shared:
        note(f"several sources label {counted(len(shared), 'recording')}: repeats count once")
    dataset = replace(dataset.with_label_sets(sets), problems=problems)
    return dataset.subset([index for index in range(len(clips)) if index not in dropped])
