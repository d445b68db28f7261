"""ai-edge-quantizer, in its own environment: edge_quantizer.py FLOAT.tflite PICTURES.npy OUT.tflite BITS ALGORITHM"""

import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import Quantizer, algorithm_manager, qtyping


def main(source: str, pictures: str, out: str, bits: str, algorithm: str) -> None:
    quantizer, names, operators = Quantizer(source), algorithm_manager.AlgorithmName, qtyping.TFLOperationName
    quantizer.add_static_config(".*", operators.ALL_SUPPORTED, 8, 8)
    quantizer.add_static_config("late", operators.CONV_2D, 8, int(bits), algorithm_key=names[algorithm])
    for end in (operators.INPUT, operators.OUTPUT):
        quantizer.update_quantization_recipe(".*", end, algorithm_key=names.NO_QUANTIZE)
    ((signature, about),) = Interpreter(source).get_signature_list().items()
    samples = [{about["inputs"][0]: pixels[None].astype(np.float32)} for pixels in np.load(pictures)]
    result = quantizer.quantize(quantizer.calibrate({signature: samples}, num_threads=1), enable_progress_report=False)
    Path(out).write_bytes(result.quantized_model)


if __name__ == "__main__":
    main(*sys.argv[1:])
