"""The methods' tuned constants."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MethodSettings:
    # Statistics
    statistics_pixels: int = 20_000_000  # over all examples
    fewest_pixels: int = 8_000_000
    positions_an_input: int = 10  # of the layer that has fewest: what decides between those two
    most_examples: int = 256
    hessian_dampening: float = 0.01  # of each input's own variance
    int8_noise: float = 2e-3  # of the mean variance: about what rounding the activations adds to every input
    output_coupling: float = 0.9  # how far the measured correlation between a layer's outputs is trusted
    coupling_doubt: float = 1.0  # That trust is halved when there are only this many positions for each output.
    # Each output of a last layer matters at positions of its own, so it loses more than the Kronecker factors say.
    last_layer_excess: float = 2.0
    # Positions are weighted by this power of their sensitivity. At 1, a few objects would decide everything.
    position_power: float = 0.5

    # Equalising and calibrating
    channel_spread: float = 3.0  # how many times larger or smaller than its layer's typical one a channel may stay
    most_gain: float = 100.0  # for one channel, so that one that is all but dead stays so
    row_spread: float = 2.0  # how many times larger than a typical input's the weights on one input may be
    # The range that is tried beside the widest is this quantile of the pictures' peaks. Rarer ones may lose less by
    # clipping than the rest would by a coarser scale.
    peak_quantile: float = 0.75

    # Channel pruning
    ranking_rounds: int = 24  # Each removal changes what the other channels are worth, so they are ranked in rounds.

    # Rounding
    # The squared scale, in λ over curvature. Theory gives 6 / ln 2 for an ideal coder; deflate likes fewer levels.
    scale_factor: float = 20.0


DEFAULTS = MethodSettings()
