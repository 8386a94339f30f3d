"""The parameters of a cooperative Hawkes process, and what it remembers of its past."""

from typing import NamedTuple

from streamhawkes._numba.compiling import Floats


class Process(NamedTuple):
    """A items in K groups, each item also exciting itself on S time scales. K and S may be 0.

    λ_a(t) = μ_a + Σ_k w_ak G_k(t) + α_a Σ_s p_s δ_s X_as(t), with G and X as in `Excitation`.
    Without the last term this is equation 12 of the CHP paper. Events at one instant do not excite each other.
    """

    baseline: Floats  # μ (A): events per unit of time
    weight: Floats  # w (A, K): the jump in an item's intensity at an event of a group
    decay: Floats  # γ (K): per unit of time
    membership: Floats  # θ (A, K): a row sums to 1, or to 0 for an item in no group
    own: Floats  # α (A): the events of its own that an item's event directly triggers
    own_decay: Floats  # δ (S): per unit of time
    own_mix: Floats  # p (S): the share of those events that each time scale brings; sums to 1


class Excitation(NamedTuple):
    """All that the past adds to the intensities at one time."""

    group: Floats  # G (K): Σ θ_ak e^(−γ_k · age) over all events
    own: Floats  # X (A, S): Σ e^(−δ_s · age) over each item's events
