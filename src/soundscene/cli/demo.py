"""The `demo` command, which runs the whole workflow on synthetic sound."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from soundscene.base.outputs import OutputFile
from soundscene.cli import options, text
from soundscene.cli.context import running, say


def demo(
    folder: Annotated[Path, Argument(help="Where to leave the scenes, model and report.")] = Path(
        "soundscene-demo"
    ),
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    force: options.Force = False,
) -> None:
    """Try it all on synthetic scenes, with no download.

    Generates a few scenes, then trains, evaluates and classifies, and leaves it all in FOLDER,
    with a recorder's card to try `label` and `summary` on.
    """
    with running(jobs) as run:
        from soundscene.cli import evaluation_text
        from soundscene.data.synthetic import (
            SCENES,
            claim_folder,
            write_card,
            write_new_recordings,
            write_scenes,
        )
        from soundscene.learning.cross_validation import cross_validate
        from soundscene.learning.tasks.classification import Classification
        from soundscene.learning.trainer import train
        from soundscene.model.systems import find_system
        from soundscene.report.pages import evaluation_page

        scenes, model_file, report = (
            folder / "scenes",
            folder / "demo.scene",
            folder / "report.html",
        )
        claim_folder(folder)
        OutputFile(model_file, "model", force)
        page = OutputFile(report, "report", force)
        say(f"Generating synthetic scenes in {scenes}: {', '.join(SCENES)}.")
        write_scenes(scenes, seed=seed, force=force)
        new_clips, walk = write_new_recordings(folder, seed=seed, force=force)
        card, table = write_card(folder, seed=seed, force=force)
        system = find_system("default")
        corpus = Classification().describe(run.dataset([scenes]), [system], run.workers, seed)
        model = train(corpus, system, run.workers, seed)
        [result] = cross_validate(corpus, [system], run.workers, seed)
        model.measured_as(result.measured(model.classes)).save(model_file, force=force)
        page.write(evaluation_page([result], title="Synthetic demo scenes", audio=True))
        run.write(evaluation_text.training_summary(result))
        run.write(["\nThe sounds are synthetic: this accuracy says nothing of real audio.\n\n"])
        run.write(text.prediction_table((str(path), model.classify(path)) for path in new_clips))
        with_labels = [
            text.command_line("predict", model_file, new_clips[0].parent),
            text.command_line("timeline", model_file, walk, "--plot", folder / "timeline.png"),
            text.command_line("explain", model_file, new_clips[0], "-o", folder / "why.html"),
            text.command_line("evaluate", scenes, "--system", "default", "--system", "mfdwc"),
        ]
        card_model, card_report = folder / "card.scene", folder / "card.html"
        without_labels = [
            text.command_line("label", card, "-o", table),
            text.command_line("train", table, "-o", card_model),
            text.command_line("summary", card_model, card, "--report", card_report),
        ]
        for title, commands in {
            "Try next": with_labels,
            "Or go from a recorder's card to a report (a few labels are filled in)": without_labels,
        }.items():
            run.write([f"\n{title}:\n", *(f"  {command}\n" for command in commands)])
        run.write([f"\nOpen the report in a browser: {report}\n"])
