"""The searches' tuned constants."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchSettings:
    default_drop: float = 1.0  # points, when there is no budget
    drop_margin: float = 0.7  # A drop is measured on a few hundred pictures and must then hold on others.
    pictures_to_choose: int = 500
    pictures_to_show: int = 300  # for a curve that decides nothing
    latency_margin: float = 0.92

    # What quantize will spend on a weight. Training makes up for lost channels better than for lost bits.
    bits_a_weight: float = 2.6
    bits_a_weight_trained: float = 3.0
    # The part of the allowed drop that slimming may take before any fine-tuning; the rest is left for rounding.
    slim_drop_share: float = 0.4
    slim_drop_share_trained: float = 1.5
    slim_rate: float = 0.15  # of the usual learning rate

    rounding_shares: tuple[float, ...] = (0.45, 0.75, 0.92)  # of each layer, rounded before each part of the training
    rounding_rate: float = 0.1
