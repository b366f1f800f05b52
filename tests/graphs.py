"""Running a formula as an ONNX graph."""

import onnx
import onnxruntime

from soundscene.numerics.tracing.graph import Port
from soundscene.numerics.tracing.rules import traced_input


def graph_of(formula, example):
    x = traced_input("x", example)
    y = formula(x)
    model = x.graph.model({"x": Port("x", x.example)}, {"y": Port(y.name, y.example)})
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


def through_onnx(formula, values):
    """Traced on other values, so that none of these can have become a constant."""
    content = graph_of(formula, values.ravel()[::-1].reshape(values.shape) * 0.5)
    return onnxruntime.InferenceSession(content).run(None, {"x": values})[0]
