"""How to train: the settings of the one training loop."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple


class Length(NamedTuple):
    steps: int | None
    seconds: float = 0.0  # in place of steps

    @staticmethod
    def of(seconds: float) -> Length:
        return Length(None, round(seconds, 3)) if seconds else Length(0)


@dataclass(frozen=True)
class Augmentation:
    canvas: tuple[int, int] | None = None  # None is the detector's input size
    context: float = 44.0  # mean pixels kept on each side of an object; 0 puts one window on the canvas
    background: float = 0.2  # the share of windows placed anywhere
    zoom: float = 1.25  # the most that a window is enlarged or shrunk
    corruption: float = 0.2  # the chance of each kind of corruption
    flip: bool = True


@dataclass(frozen=True)
class Recipe:
    optimizer: str = "soap"
    rate: float = 0.03  # for Adam and SOAP, relative to the size of each layer's weights
    halve_every: int = 0  # steps; 0 lowers the rate in a straight line to nothing instead
    warmup: int = 30  # steps, at least 2. They are also the ones timed when the length is given in seconds
    hold: float = 0.0  # the share of the steps before the rate starts to fall. They are timed too.
    thaw: int = 0  # steps over which layers that come trained reach their rate
    fade: int = 0  # steps after which that rate falls, as one over the root of the step
    batch: int = 4
    loss: str = "quality"
    anchors_per_object: int = 8
    weight_decay: float = 0.004
    dropout: float = 0.0
    clip: float = 10.0  # the gradient's greatest norm
    frozen: int = 0  # how many of the first convolutions are left alone
    augmentation: Augmentation = field(default_factory=Augmentation)
    seed: int = 0

    def for_trained(self) -> Recipe:
        """For a detector that has learnt enough to choose its own anchors."""
        aligned = replace(self, loss="aligned", anchors_per_object=2 * self.anchors_per_object)
        return aligned if self.loss == "quality" else self

    def for_new_head(self) -> Recipe:
        """Its first gradients are noise, and would undo what a backbone knows."""
        return replace(self, thaw=200)

    def held(self, steps: int) -> int:
        """How many of them go by while their number need not be known yet."""
        return max(self.warmup, int(self.hold * steps))

    def progress(self, step: int, steps: int | None) -> float:
        """From 0, through the steps that are `held`, to 1."""
        return max(0, step - self.held(steps)) / max(1, steps - self.held(steps)) if steps else 0.0

    def trained_share(self, step: int) -> float:
        """Of their rate, for layers that come trained."""
        thawed = 1.0 if step >= self.thaw else (step / self.thaw) ** 2
        return thawed * (self.fade / step) ** 0.5 if 0 < self.fade < step else thawed

    def rate_at(self, step: int, steps: int | None) -> float:
        decay = 0.5 ** (step // self.halve_every) if self.halve_every else 1 - self.progress(step, steps)
        return self.rate * min(1, (step + 1) / self.warmup) * decay
