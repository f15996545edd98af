"""A BERT cross-encoder's weights as an ONNX graph, with 8-bit matrices and the runtime's fused operators."""

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

_FUSED = "com.microsoft"


class BertGraphBuilder:
    def __init__(self, weights: dict[str, NDArray[np.float32]], epsilon: float) -> None:
        self._weights = {
            name.removeprefix("bert."): array.astype(np.float32) for name, array in weights.items()
        }
        self._epsilon = epsilon
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build_graph(self, layers: int, heads: int) -> bytes:
        tables = self._add_weights(
            *(f"embeddings.{k}_embeddings.weight" for k in ("word", "position", "token_type"))
        )
        norm = self._add_weights("embeddings.LayerNorm.weight", "embeddings.LayerNorm.bias")
        state = self._add_node(
            "EmbedLayerNormalization", ["tokens", "segments", *tables, *norm], _FUSED, epsilon=self._epsilon
        )
        self._nodes[-1].output.append("unused_mask")
        for layer in range(layers):
            state = self._add_layer(state, f"encoder.layer.{layer}", heads, last=layer == layers - 1)
        pooled = self._add_node("Tanh", [self._add_linear(state, "pooler.dense")])
        score = self._add_linear(pooled, "classifier")
        graph = helper.make_graph(
            self._nodes,
            "cross-encoder",
            [
                helper.make_tensor_value_info(name, TensorProto.INT32, [1, "n"])
                for name in ("tokens", "segments")
            ],
            [helper.make_tensor_value_info(score, TensorProto.FLOAT, None)],
            self._constants,
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())

    def _add_layer(self, state: str, name: str, heads: int, *, last: bool) -> str:
        keys, values = (self._add_linear(state, f"{name}.attention.self.{part}") for part in ("key", "value"))
        if last:  # only the first token's result is read
            state = self._add_node("Gather", [state, self._add_constant(np.array([0]))], axis=1)
        queries = self._add_linear(state, f"{name}.attention.self.query")
        attended = self._add_node("MultiHeadAttention", [queries, keys, values], _FUSED, num_heads=heads)
        state = self._add_and_normalize(attended, state, f"{name}.attention.output")
        widened = self._add_node("Gelu", [self._add_linear(state, f"{name}.intermediate.dense")], _FUSED)
        return self._add_and_normalize(widened, state, f"{name}.output")

    def _add_and_normalize(self, change: str, state: str, name: str) -> str:
        norm = self._add_weights(f"{name}.LayerNorm.weight", f"{name}.LayerNorm.bias")
        # The runtime's fused operator for these two is many times slower: a quarter of the run time.
        added = self._add_node("Add", [self._add_linear(change, f"{name}.dense"), state])
        return self._add_node("LayerNormalization", [added, *norm], epsilon=self._epsilon)

    def _add_linear(self, state: str, name: str) -> str:
        weight = self._weights[f"{name}.weight"].T
        # Within ±64, sums cannot overflow on processors that lack VNNI.
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-9) / 64
        rounded = self._add_constant(np.round(weight / scale).astype(np.int8))
        inputs = [state, rounded, self._add_constant(scale), "", *self._add_weights(f"{name}.bias")]
        return self._add_node("DynamicQuantizeMatMul", inputs, _FUSED)

    def _add_node(self, operator: str, inputs: list[str], domain: str = "", **attributes: float) -> str:
        output = f"value{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [output], domain=domain)
        node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
        self._nodes.append(node)
        return output

    def _add_weights(self, *names: str) -> list[str]:
        return [self._add_constant(self._weights[name]) for name in names]

    def _add_constant(self, array: NDArray[np.generic]) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)
