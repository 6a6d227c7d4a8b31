"""How large a formula may be. A formula past any of these is refused."""

MAX_CHARACTERS = 4_000_000
MAX_NESTING = 100
MAX_INPUTS = 100_000
MAX_CONSTANT_ENTRIES = 4_000_000
MAX_EXPONENT = 1000
"""In magnitude, for a power that does not fold to a rational number."""
MAX_WORK = 12_000_000
"""Terms of sums handled while vectors are expanded, each scalar operation counting as ten."""
