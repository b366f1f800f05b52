"""The commands that learn: train and evaluate."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from soundscene.base.errors import UsageError, note
from soundscene.base.files import is_stream
from soundscene.cli import options, text
from soundscene.cli.context import load_model, network_files, output_file, running, say


def train(
    data: options.Sources,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    system: options.SystemName = "default",
    evaluate: Annotated[bool, Option(help="Also print the cross-validated accuracy.")] = True,
    detect: options.Detect = False,
    classify: options.Classify = False,
    false_alarms: options.FalseAlarms = None,
    unlabelled: options.Unlabelled = None,
    settings: options.Set = None,
    group_by: options.GroupBy = None,
    label_by: options.LabelBy = None,
    columns: options.Columns = None,
    channel: options.Channel = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
    force: options.Force = False,
) -> None:
    """Train a model, and say how accurate it is.

    The model learns from all of DATA. Its accuracy is measured by cross-validation, on recordings
    that each fold's model has not heard.
    """
    with running(jobs, channel, scheduler) as run:
        run.use_cache(cache, unless=no_cache)
        from soundscene.cli import evaluation_text
        from soundscene.learning import trainer
        from soundscene.learning.cross_validation import cross_validate
        from soundscene.learning.outer_folds import NotMeasurableError
        from soundscene.learning.tasks.choice import choose_task

        changes, asked = _settings([system], settings), _detects(detect, classify)
        dataset = run.dataset(data, group_by, label_by, columns)
        say(text.class_list(dataset.class_counts()))
        task = choose_task(dataset, changes, asked, false_alarms, unlabelled)
        say(*task.remarks(dataset))
        [chosen] = task.systems([system], changes)
        inputs = [*data, *dataset.label_files, *network_files(chosen), *dataset.clips]
        output_file(output, "model", inputs, force)
        corpus = task.describe(dataset, [chosen], run.workers, seed)
        model = trainer.train(corpus, chosen, run.workers, seed)
        model.save(output, force=force)
        say(f"Saved {output}: {evaluation_text.model_summary(model)}.")
        if model.thresholds:
            say(evaluation_text.threshold_list(model))
        if evaluate:
            try:
                [result] = cross_validate(corpus, [chosen], run.workers, seed)
                # The model was saved first, so that interrupting this slower step loses nothing.
                if not is_stream(output):
                    model.measured_as(result.measured(model.classes)).save(output, force=force)
                run.write(evaluation_text.training_summary(result))
            except NotMeasurableError as error:
                note(str(error))


def evaluate(
    data: options.Sources,
    system: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"{options.SYSTEM_HELP} Repeat to compare.")
    ] = None,
    models: Annotated[
        list[Path] | None,
        Option(
            "--model", metavar="MODEL", help="Score this model; train nothing. Repeat to compare."
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Also score each value of this column, such as `device`."),
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write each clip's held-out prediction.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    report: Annotated[
        Path | None,
        Option(
            metavar="FILE.html",
            help="Also write a self-contained page. It embeds excerpts of your audio, so that "
            "the mistakes can be heard; `--no-audio` leaves them out.",
        ),
    ] = None,
    audio: Annotated[bool, Option(help="Embed excerpts of the mistakes in the report.")] = True,
    detect: options.Detect = False,
    classify: options.Classify = False,
    false_alarms: options.FalseAlarms = None,
    unlabelled: options.Unlabelled = None,
    thresholds: options.Thresholds = None,
    settings: options.Set = None,
    group_by: options.GroupBy = None,
    label_by: options.LabelBy = None,
    columns: options.Columns = None,
    channel: options.Channel = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    cache: options.Cache = None,
    no_cache: options.NoCache = False,
    force: options.Force = False,
) -> None:
    """Measure accuracy on recordings that were not trained on.

    The data's own folds are used if it has any. Otherwise there are five, and clips of one
    recording never sit on both sides.
    """
    with running(jobs, channel, scheduler) as run:
        run.use_cache(cache, unless=no_cache)
        if models and (system or settings or detect or classify or false_alarms is not None):
            raise UsageError(
                "--model scores a trained model, so it takes no --system or --set, and no "
                "--detect, --classify or --false-alarms"
            )
        if thresholds and not models:
            raise UsageError("--threshold needs --model; in training, use --false-alarms")
        from soundscene.cli import evaluation_text
        from soundscene.data.formats.writers import row_lines
        from soundscene.evaluation.result import find_column, summary_of
        from soundscene.learning.cross_validation import cross_validate, evaluate_models
        from soundscene.learning.tasks.choice import choose_task, task_of

        names = system or ["default"]
        changes, asked = _settings(names, settings), _detects(detect, classify)
        trained = {name: load_model(path, thresholds) for name, path in _named(models or [])}
        dataset = run.dataset(data, group_by, label_by, columns)
        if trained:
            task = task_of(next(iter(trained.values())), unlabelled)
        else:
            task = choose_task(dataset, changes, asked, false_alarms, unlabelled)
        say(*task.remarks(dataset))
        systems = [] if trained else task.systems(names, changes)
        inputs = [*data, *dataset.label_files, *network_files(*systems), *dataset.clips]
        inputs += models or []
        page = output_file(report, "report", inputs, force) if report else None
        table = output_file(predictions, "evaluation", inputs, force) if predictions else None
        if report and predictions and report.resolve() == predictions.resolve():
            raise UsageError(f"{report}: --report and --predictions need a file each")
        by = [find_column(column, dataset.columns) for column in by or []]
        if trained:
            results = evaluate_models(trained, dataset, run.workers, unlabelled)
        else:
            corpus = task.describe(dataset, systems, run.workers, seed)
            results = cross_validate(corpus, systems, run.workers, seed)
        summary = [json.dumps(summary_of(results, by)) + "\n"]
        run.write(summary if as_json else evaluation_text.evaluation_details(results, by))
        if predictions:
            rows = [row for result in results for row in result.predictions()]
            run.write(row_lines("csv", rows), table)
            say(f"Saved {predictions}.")
        if page:
            from soundscene.report.pages import evaluation_page

            title = ", ".join(source.resolve().name for source in data)
            page.write(evaluation_page(results, title=title, audio=audio))
            say(f"Saved {report}.")


def _named(paths: list[Path]) -> list[tuple[str, Path]]:
    """Model files with their names, or with their paths where names are alike."""
    if len(set(paths)) < len(paths):
        raise UsageError("--model names one file twice: give two models to compare")
    are_apart = len({path.name for path in paths}) == len(paths)
    return [(path.name if are_apart else str(path), path) for path in paths]


def _detects(detect: bool, classify: bool) -> bool | None:
    """Whether a detector was asked for or against. None leaves it to the labels."""
    if detect and classify:
        raise UsageError("--detect and --classify ask for different models: give one of them")
    return detect if detect or classify else None


def _settings(names: list[str], pairs: list[str] | None) -> dict[str, str]:
    """The settings to change. A mistyped system is refused now, before the data is read."""
    from soundscene.model.systems import find_systems

    find_systems(names)
    return options.parse_pairs(pairs)
