"""An ONNX graph under construction, with its constants stored once and in little room."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 18
_IR_VERSION = 8  # The oldest that has this opset, so that older runtimes open the file.
_SMALL_CONSTANT = 64  # Values. Unpacking so few would take more room than it saves.
_SPARSE_SHARE = 0.2


class Port(NamedTuple):
    """An input or output: the value in the graph, and an array of its shape and type."""

    value: str
    example: NDArray[Any]


class Graph:
    """Nodes in the order they were made. A node or a constant that is made twice is shared."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names: dict[object, str] = {}
        self._products: dict[str, int] = {}

    def node(self, operator: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        """Add a node, and return the name of its first output; the others add .1 and so on."""
        key = operator, inputs, repr(attributes)
        if key not in self._names:
            name = self._new_name(key)
            names = [name, *(f"{name}.{index}" for index in range(1, outputs))]
            self._nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return self._names[key]

    def cast(self, value: str, dtype: np.dtype[Any]) -> str:
        """A value as another type."""
        return self.node("Cast", value, to=helper.np_dtype_to_tensor_dtype(dtype))

    def constant(self, values: NDArray[Any]) -> str:
        """A constant. A large one is packed without loss, and the runtime unpacks it on loading."""
        if values.size <= _SMALL_CONSTANT:
            return self._stored(values)
        flat, shape = values.reshape(-1), self.integers(values.shape)
        if np.all(flat == flat[0]):
            return self.node("Expand", self._stored(flat[:1]), shape)
        if values.dtype.kind == "f" and len(places := flat.nonzero()[0]) < _SPARSE_SHARE * len(
            flat
        ):
            parts = map(self.constant, (np.zeros_like(flat), places, flat[places]))
            return self.node("Reshape", self.node("ScatterElements", *parts), shape)
        for narrow in (np.int8, np.int32):  # Some runtimes are built without int16.
            with np.errstate(invalid="ignore"):
                packed = values.astype(narrow)
            if packed.nbytes < values.nbytes and np.array_equal(packed, values):
                return self.cast(self._stored(packed), values.dtype)
        return self._stored(values)

    def integers(self, values: Sequence[int] | int) -> str:
        """A constant shape, axis or bound."""
        return self._stored(np.array(values, np.int64))

    def count_products(self, value: str, count: int) -> None:
        """Record how many multiply-accumulates give a value."""
        self._products[value] = count

    def multiply_accumulates(self, outputs: Mapping[str, Port]) -> int:
        """How many the outputs need in all."""
        return sum(self._products.get(name, 0) for name in self._needed_for(outputs))

    def model(self, inputs: Mapping[str, Port], outputs: Mapping[str, Port]) -> onnx.ModelProto:
        """The part of the graph that the outputs need. An input's value must be its name."""
        needed = self._needed_for(outputs)
        nodes = [node for node in self._nodes if node.output[0] in needed]
        nodes += [helper.make_node("Identity", [one.value], [key]) for key, one in outputs.items()]
        constants = [constant for constant in self._constants if constant.name in needed]
        graph = helper.make_graph(nodes, "main", _typed(inputs), _typed(outputs), constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def _needed_for(self, outputs: Mapping[str, Port]) -> set[str]:
        needed = {port.value for port in outputs.values()}
        for node in reversed(self._nodes):
            if not needed.isdisjoint(node.output):
                needed.update(node.output, node.input)
        return needed

    def _stored(self, values: NDArray[Any]) -> str:
        key = values.dtype, values.shape, values.tobytes()
        if key not in self._names:
            self._constants.append(numpy_helper.from_array(values, self._new_name(key)))
        return self._names[key]

    def _new_name(self, key: object) -> str:
        return self._names.setdefault(key, f"v{len(self._names)}")


def _typed(ports: Mapping[str, Port]) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, (_, x) in ports.items()
    ]
