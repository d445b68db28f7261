"""Every tensor of a file, as LiteRT computes it."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from compress.system.native_logs import native_logs_hidden


def probed(file: bytes, given: np.ndarray | None = None) -> Interpreter:
    """An interpreter that has run on the `given` input, or on zeros, and has kept all that it worked out."""
    with native_logs_hidden():
        interpreter = Interpreter(
            model_content=file,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=True,
        )
        interpreter.allocate_tensors()
        for each in interpreter.get_input_details():
            interpreter.set_tensor(each["index"], np.zeros(each["shape"], each["dtype"]) if given is None else given)
        interpreter.invoke()
    return interpreter
