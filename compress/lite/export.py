"""A model as the .tflite file that would be shipped."""

from compress.graph.model import Model


def export(model: Model, with_postprocess: bool = True) -> bytes:
    """The file: int8 if the model has activation ranges, and otherwise float32."""
    return model.task.export(model, with_postprocess)
