"""The depth-2 floors for functions of a norm, and the CPU time that each proof takes."""

import time

from depthwidth.core.printing import rounded_down
from depthwidth.floors.radial import radial_floor
from depthwidth.target import make_target

UNIFORM = "radial(p=2, max=2)"
CASES = [
    *[("norm2(x) <= 1", 100, UNIFORM, width) for width in (100, 800, 10**5, 10**9)],
    ("norm2(x) <= 1", 1000, UNIFORM, 800),
    ("norm2(x) <= 10", 100, "normal()", 800),
    ("norm2(x) <= 3.4", 100, "eldan_shamir()", 800),
    ("relu(norm2(x) - 1)", 100, UNIFORM, 800),
    ("exp(-norm2(x)^2)", 100, UNIFORM, 800),
    ("norm2(x) <= 1", 100, "radial(p=2, min=0.5, max=2)", 800),
    ("norm1(x) <= 1", 100, "radial(p=1, max=2)", 800),
]


def main() -> None:
    print("| Formula | Dimension | Law | Width | Proven RMSE floor | CPU s |")
    print("|---|---|---|---|---|---|")
    for formula, dimension, law, width in CASES:
        start = time.process_time()
        result = radial_floor(make_target(formula, dist={f"x[{dimension}]": law}), hidden=(width,))
        seconds = time.process_time() - start
        print(
            f"| `{formula}` | {dimension:,} | `{law}` | {width:,} "
            f"| {rounded_down(result.rmse_floor)} | {seconds:.1f} |"
        )


if __name__ == "__main__":
    main()
