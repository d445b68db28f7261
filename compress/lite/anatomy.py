"""Another tool's file in two parts: the body, which is compressed, and the tail, which stays as it is.

The body is every layer that has learnt weights, and all that leads to one. The tail reshapes, decodes and suppresses.
"""

from compress.errors import InputError
from compress.graph.folding import pruned_to, simplified
from compress.graph.model import Model
from compress.graph.operators.carried import is_opaque
from compress.lite.picture_input import layout_of
from compress.lite.reading import read_graph
from compress.lite.splice import shell_of
from compress.lite.vetting import vetted

_MOST_FIXED_WEIGHTS = 32  # A last layer this small is arithmetic, as is YOLO's mean over the bins of a box's side.


class Anatomy:
    """The errors do not name the file."""

    def __init__(self, file: bytes) -> None:
        self.stored = stored = vetted(file)
        self.layout = layout_of(file)
        self.whole, self.names, self.steps = read_graph(stored, self.layout.channels_first)
        learnt = {name for name, kernel in self.whole.kernels.items() if kernel.size > _MOST_FIXED_WEIGHTS}
        last = [each.outputs[0] for each, nodes in self.steps if any(node.name in learnt for node in nodes)]
        if not last:
            raise InputError("it has no convolutions or dense layers with stored weights. Give a trained network.")
        made = {index for each in stored.needed_for(last) for index in each.outputs if index in self.names}
        tail = stored.needed_for(stored.outputs, made)
        read = [*(index for each in tail for index in each.inputs), *stored.outputs]
        joints = [index for index in dict.fromkeys(read) if index in made]
        self.shell = shell_of(stored, tail, joints)
        # For each of the shell's inputs, the body's output that it is. The tail seldom reads the picture.
        self.joints = tuple(self.names[index] if index in read else "" for index in (*stored.inputs, *joints))

        outputs = list(filter(None, self.joints))
        # No gradient passes an opaque operator, so what it reads must be kept as it is, like an output.
        outputs += [name for node in pruned_to(self.whole, outputs).nodes if is_opaque(node) for name in node.inputs]
        self.body: Model = simplified(pruned_to(self.whole, list(dict.fromkeys(outputs))))
