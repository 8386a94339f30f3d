"""How values travel between processes.

Left to Ray, arrays would arrive read-only, for which numba would compile each kernel again, and any that a worker kept
would pin its whole batch in the object store.
"""

import pickle
from collections.abc import Callable

from ray import cloudpickle

pack: Callable[[object], bytes] = cloudpickle.dumps  # functions too. A slice of an Arrow array takes its whole buffer
unpack = pickle.loads
