"""ai-edge-quantizer on another tool's model, in its own environment: edge_dropin.py FLOAT.tflite INPUTS.npy FOLDER

The largest convolutions take 4 bits, until they hold a share of the weights, and the rest take 8. Activations stay
floats, or are calibrated to int8 on the inputs.
"""

import copy
import itertools
import re
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import Quantizer, algorithm_manager, qtyping

SHARES, ALGORITHMS = (0.0, 0.5, 0.65, 0.9), ("MIN_MAX_UNIFORM_QUANT", "OCTAV")


def prepared(source: str) -> schema.ModelT:
    """The same function, in the form that the quantizer reads: float32 weights, new operator codes, and a signature."""
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(Path(source).read_bytes()))
    graph = model.subgraphs[0]
    for kind in model.operatorCodes:
        kind.builtinCode = max(kind.builtinCode, kind.deprecatedBuiltinCode)
    for op in list(graph.operators):
        half, full = graph.tensors[op.inputs[0]], graph.tensors[op.outputs[0]]
        if half.type == schema.TensorType.FLOAT16:
            buffer = model.buffers[half.buffer]
            buffer.data = np.frombuffer(bytes(buffer.data), np.float16).astype(np.float32).view(np.uint8)
            full.buffer, half.buffer, half.shape = half.buffer, 0, [0]
            graph.operators.remove(op)
    ends = ([schema.TensorMapT(f"end{index}", index) for index in side] for side in (graph.inputs, graph.outputs))
    model.signatureDefs = model.signatureDefs or [schema.SignatureDefT(*ends, signatureKey="serving_default")]
    return model


def largest_first(model: schema.ModelT) -> list[tuple[int, str]]:
    """Each convolution's weights, and the name of its output."""
    graph, kinds = model.subgraphs[0], [kind.builtinCode for kind in model.operatorCodes]
    layers = [op for op in graph.operators if kinds[op.opcodeIndex] == schema.BuiltinOperator.CONV_2D]
    tensors = [(graph.tensors[layer.inputs[1]], graph.tensors[layer.outputs[0]]) for layer in layers]
    return sorted(((int(np.prod(kernel.shape)), output.name.decode()) for kernel, output in tensors), reverse=True)


def main(source: str, inputs: str, folder: str) -> None:
    model, operators, keys = prepared(source), qtyping.TFLOperationName, algorithm_manager.AlgorithmName
    file, (sizes, names) = (
        bytes(flatbuffer_utils.convert_object_to_bytearray(model)),
        zip(*largest_first(model), strict=True),
    )
    ((signature, about),) = Interpreter(model_content=file).get_signature_list().items()
    samples, ranges = {signature: [{about["inputs"][0]: each} for each in np.load(inputs)]}, None
    before = (np.cumsum(sizes) - sizes) / sum(sizes)
    for activations, share, algorithm in itertools.product(("float", "int8"), SHARES, ALGORITHMS):
        quantizer, key = Quantizer(bytearray(file)), keys[algorithm]
        layers = [
            (".*", kind, 8) for kind in (operators.CONV_2D, operators.DEPTHWISE_CONV_2D, operators.FULLY_CONNECTED)
        ]
        layers += [(re.escape(name), operators.CONV_2D, 4) for name in itertools.compress(names, before < share)]
        if activations == "float":
            for pattern, kind, bits in layers:
                quantizer.add_weight_only_config(pattern, kind, bits, algorithm_key=key)
        else:
            quantizer.add_static_config(".*", operators.ALL_SUPPORTED, 8, 8)
            for pattern, kind, bits in layers:
                quantizer.add_static_config(pattern, kind, 8, bits, algorithm_key=key)
            for end in (operators.INPUT, operators.OUTPUT):
                quantizer.update_quantization_recipe(".*", end, algorithm_key=keys.NO_QUANTIZE)
            ranges = ranges or quantizer.calibrate(samples, num_threads=1)
        result = quantizer.quantize(copy.deepcopy(ranges), enable_progress_report=False)
        name = f"{activations} activations, {share:.0%} in 4 bits, {algorithm.removesuffix('_UNIFORM_QUANT')}"
        Path(folder, f"{name}.tflite").write_bytes(result.quantized_model)


if __name__ == "__main__":
    main(*sys.argv[1:])
