"""Metadata written from the published schema's field numbers, as a check on the bindings. A table is a dict."""

import flatbuffers
import numpy as np


def packed(model, identifier=b"M001"):
    builder = flatbuffers.Builder()
    builder.Finish(_pack(builder, model), file_identifier=identifier)
    return bytes(builder.Output())


def _pack(builder, value):
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [_pack(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    offsets = {slot: _pack(builder, field) for slot, field in value.items() if not isinstance(field, np.generic)}
    builder.StartObject(max(value, default=-1) + 1)
    for slot, field in value.items():
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        else:
            getattr(builder, f"Prepend{field.dtype.name.capitalize()}Slot")(slot, field.item(), 0)
    return builder.EndObject()
