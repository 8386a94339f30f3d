"""Special functions without branches or calls, so that loops over them vectorise.

With the C library's logarithm and ψ, a CHP fit of 1,000 items takes 1.1 to 1.6 times as long.
"""

import numpy as np

from streamhawkes._numba.compiling import inline


@inline
def logarithm(x: float) -> float:
    """log x for a positive, normal x, within 1e-10 of itself."""
    bits = np.float64(x).view(np.int64)
    power = (bits - 0x3FE6A09E667F3BCD) >> 52  # of two, which leaves the rest between √½ and √2
    rest = np.int64(bits - (power << 52)).view(np.float64)
    z = (rest - 1) / (rest + 1)
    y = z * z
    series = 2 + y * (2 / 3 + y * (2 / 5 + y * (2 / 7 + y * (2 / 9 + y * (2 / 11)))))
    return float(np.int32(power) * 0.6931471805599453 + z * series)


@inline
def polygammas(x: float) -> tuple[float, float]:
    """ψ(x) and ψ′(x), to six digits: four steps of their recurrences, in pairs, and then their asymptotic series."""
    near = 1 / (x * (x + 1))
    far = 1 / ((x + 2) * (x + 3))
    first = (2 * x + 1) * near
    second = (2 * x + 5) * far
    z = 1 / (x + 4)
    y = z * z
    digamma = logarithm(x + 4) - 0.5 * z - y * (1 / 12 - y * (1 / 120 - y / 252))
    trigamma = 0.5 * y + (1 + y * (1 / 6 - y * (1 / 30 - y / 42))) * z
    return digamma - first - second, trigamma + first * first + second * second - 2 * (near + far)
