"""How large a formula may be. A formula past any of these is refused."""

MAX_CHARACTERS = 4_000_000
MAX_NESTING = 100
MAX_INPUTS = 100_000
MAX_CONSTANT_ENTRIES = 4_000_000
MAX_EXPONENT = 1000
"""In magnitude, for a power that does not fold to a rational number."""
MAX_CUTS = 128
"""Places at which branches on one variable meet, if they are to be built."""
MAX_WORK = 12_000_000
"""Terms of sums handled while vectors are expanded, each scalar operation counting as ten."""
MAX_STEPS = 100_000
"""Statements in a model."""
MAX_MODEL_BYTES = 16 * 2**20
MAX_UNROLL = 1000
MAX_TABLE_POINTS = 2000
MAX_MAP_POINTS = 200
"""On each axis."""
MAX_NETWORK_WEIGHTS = 500_000
