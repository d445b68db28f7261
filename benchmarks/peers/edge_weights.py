"""ai-edge-quantizer on weights alone, in its own environment: edge_weights.py FLOAT.tflite FOLDER

The largest convolutions take 4 bits, until they hold a share of the weights, and the rest take 8.
"""

import itertools
import re
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_quantizer import Quantizer, algorithm_manager, qtyping

SHARES, ALGORITHMS = (0.0, 0.5, 0.65, 0.9), ("MIN_MAX_UNIFORM_QUANT", "OCTAV")


def largest_first(source: str) -> list[tuple[int, str]]:
    """Each convolution's weights, and the name of its output."""
    model = schema.ModelT.InitFromPackedBuf(Path(source).read_bytes())
    graph, kinds = model.subgraphs[0], [kind.builtinCode for kind in model.operatorCodes]
    layers = [op for op in graph.operators if kinds[op.opcodeIndex] == schema.BuiltinOperator.CONV_2D]
    tensors = [(graph.tensors[layer.inputs[1]], graph.tensors[layer.outputs[0]]) for layer in layers]
    return sorted(((int(np.prod(kernel.shape)), output.name.decode()) for kernel, output in tensors), reverse=True)


def main(source: str, folder: str) -> None:
    operators, (sizes, names) = qtyping.TFLOperationName, zip(*largest_first(source), strict=True)
    before = (np.cumsum(sizes) - sizes) / sum(sizes)
    for share, algorithm in itertools.product(SHARES, ALGORITHMS):
        quantizer, key = Quantizer(source), algorithm_manager.AlgorithmName[algorithm]
        for operator in (operators.CONV_2D, operators.DEPTHWISE_CONV_2D, operators.FULLY_CONNECTED):
            quantizer.add_weight_only_config(".*", operator, 8, algorithm_key=key)
        for name in itertools.compress(names, before < share):
            quantizer.add_weight_only_config(re.escape(name), operators.CONV_2D, 4, algorithm_key=key)
        file = quantizer.quantize(enable_progress_report=False).quantized_model
        Path(folder, f"{share:.0%} in 4 bits, {algorithm.removesuffix('_UNIFORM_QUANT')}.tflite").write_bytes(file)


if __name__ == "__main__":
    main(*sys.argv[1:])
