"""The searches' tuned constants."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchSettings:
    default_drop: float = 1.0  # points, when there is no budget
    drop_margin: float = 0.7  # A drop is measured on a few hundred pictures and must then hold on others.
    least_drop_left: float = 0.3  # of the allowed one, for a stage, since what earlier ones took may be mostly noise
    clear_drop: float = 2.0  # points more than is allowed: a drop that stands out from that noise
    pictures_to_choose: int = 500
    pictures_to_show: int = 300  # for a curve that decides nothing
    curve_factors: tuple[float, ...] = (1, 2.5, 0.4)  # that curve's values of λ, over the one that meets the size
    latency_margin: float = 0.92

    # What rounding will spend on a weight: where the search for the split between channels and bits begins.
    bits_a_weight: float = 2.9
    bits_rung: float = 1.2
    most_splits: int = 4
    trained_bits_gain: float = 1.15  # Training makes up for lost channels better than for lost bits.
    bits_a_survivor: float = 3.6  # of pruning, besides those that say where it is
    # The part of the allowed drop that slimming or pruning may take before any fine-tuning.
    slim_drop_share: float = 0.4
    slim_drop_share_trained: float = 1.5
    slim_rate: float = 0.15  # of the usual learning rate

    rounding_shares: tuple[float, ...] = (0.45, 0.75, 0.92)  # of each layer, rounded before each part of the training
    rounding_rate: float = 0.1
    trusted_steps: int = 300  # A part with fewer is kept only as far as it lowers the loss.

    # Another tool's model
    distilled_share: float = 0.25  # of the weights: the smallest layers, which are trained with the last ones
    step_noise: float = 35.0  # what a random step may cost: as much as compression has lost on so many weights
    drop_in_batches: int = 12  # of examples, that judge its training
