"""The command that writes a model as an ONNX file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from soundscene.base.files import is_stream
from soundscene.cli import options, text
from soundscene.cli.context import load_model, output_file, running, say


def export(
    model_file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.onnx", help="The ONNX file.")],
    thresholds: options.Thresholds = None,
    force: options.Force = False,
) -> None:
    """Write a model as one ONNX file, which runs without Python.

    The file holds everything from samples to probabilities. It is checked against the model before
    it is kept.
    """
    with running() as run:
        from soundscene.model.export import export as write_onnx

        output_file(output, "export", [model_file], force)
        made = write_onnx(load_model(model_file, thresholds), output, force=force)
        window = f"{made.window_samples / made.sample_rate:g} s of mono at {made.sample_rate} Hz"
        facts = [
            ("Size", f"{made.bytes / 1000:.0f} kB"),
            ("Input", f"waveform, float32 (1, {made.window_samples}): {window}"),
            (
                "Work",
                f"{made.multiply_accumulates / 1e6:.1f} million multiply-accumulates per window",
            ),
        ]
        if not is_stream(output):  # The model may have gone to standard output.
            run.write(text.columns(facts))
        say(f"Saved {output}. In ONNX Runtime it gave the model's verdicts on generated sounds.")
