"""The formulas of the networks in fixtures/language-v1, each with its meaning in mpmath.

They cover every function, shorthand, alias, operator and vector form of format 1.
"""

import mpmath as mp

SIDES = [(0.5, 1.25), (-1, 1)]
"""The box of x and y. The vector v has the same two ranges."""


def _sigmoid(t):
    return 1 / (1 + mp.exp(-t))


_OF_ONE_ARGUMENT = {
    **{name: getattr(mp, name) for name in ["sqrt", "exp", "log", "sin", "cos", "tan", "atan"]},
    **{name: getattr(mp, name) for name in ["tanh", "erf", "sinh", "cosh", "log1p", "expm1"]},
    "log2": lambda t: mp.log(t, 2),
    "log10": mp.log10,
    "square": lambda t: t * t,
    "sigmoid": _sigmoid,
    "softplus": lambda t: mp.log(1 + mp.exp(t)),
    "gelu": lambda t: t * mp.ncdf(t),
}

# Each function stands inside a product, so that its nodes are named by steps of the proof.
SCALAR = {
    **{
        name: (f"{name}(x)*y", lambda x, y, rule=rule: [rule(x) * y])
        for name, rule in _OF_ONE_ARGUMENT.items()
    },
    "hyperbolic": ("sinh(x*y) + cosh(x + y)", lambda x, y: [mp.sinh(x * y) + mp.cosh(x + y)]),
    "abs": ("abs(y)*x", lambda x, y: [abs(y) * x]),
    "relu": ("relu(x*y)", lambda x, y: [max(x * y, 0)]),
    "base": ("log(x, 3 + y)", lambda x, y: [mp.log(x, 3 + y)]),
    "pow": ("pow(x, y) + 2^y + x**(1/3)", lambda x, y: [x**y + 2**y + mp.cbrt(x)]),
    "hypot": ("hypot(x, y)*y", lambda x, y: [mp.hypot(x, y) * y]),
    "clip": ("clip(y, -0.5, x - 0.5)*x", lambda x, y: [min(max(y, -0.5), x - 0.5) * x]),
    "extremes": (
        "max(x, y, x*y) - min(x, y, 0)",
        lambda x, y: [max(x, y, x * y) - min(x, y, 0)],
    ),
    "quotients": ("y/x - x^-2 + x*y*x/(2 + y)", lambda x, y: [y / x - x**-2 + x * y * x / (2 + y)]),
    "constants": (
        "pi*x*y + e^y - sqrt(2)*x",
        lambda x, y: [mp.pi * x * y + mp.e**y - mp.sqrt(2) * x],
    ),
    "polynomial": ("(1 - x^2)*y - -y^3 + 0*log(x)", lambda x, y: [(1 - x * x) * y + y**3]),
    "aliases": (
        "ln(x)*arctan(y) + expit(y) + fabs(y) + absolute(y - 0.5) + Abs(x - 1)"
        " + ReLU(y)*norm([x, y])",
        lambda x, y: [
            mp.log(x) * mp.atan(y)
            + _sigmoid(y)
            + sum(map(abs, (y, y - 0.5, x - 1)))
            + max(y, 0) * mp.hypot(x, y)
        ],
    ),
    "more-aliases": (
        "power(x, 3)*clamp(y, 0, 0.5) + minimum(x, y) + maximum(x, -y) + Min(y, 0)*Max(x, 1)",
        lambda x, y: [
            x**3 * min(max(y, 0), 0.5) + min(x, y) + max(x, -y) + min(y, 0) * max(x, 1),
        ],
    ),
    "pasted": (
        "np.sin(x)·y² − √x × math.pi + torch.relu(y) ÷ π",
        lambda x, y: [mp.sin(x) * y * y - mp.sqrt(x) * mp.pi + max(y, 0) / mp.pi],
    ),
    "outputs": (["x*y", "[sin(x*y), x]"], lambda x, y: [x * y, mp.sin(x * y), x]),
}

CONSTANTS = {"A": [[1, 2], [-0.5, 0.25]], "b": [0.5, -1], "k": "pi/4"}
VECTOR = {
    "sum": ("sum(sin(v))*v[0]", lambda x, y: [(mp.sin(x) + mp.sin(y)) * x]),
    "mean": ("mean(v^2)*v[-1]", lambda x, y: [(x * x + y * y) / 2 * y]),
    "prod": ("prod(v + b)", lambda x, y: [(x + 0.5) * (y - 1)]),
    "norm1": ("norm1(v - b)*v[1]", lambda x, y: [(abs(x - 0.5) + abs(y + 1)) * y]),
    "norm2": ("norm2(A @ v + b)", lambda x, y: [mp.hypot(x + 2 * y + 0.5, y / 4 - x / 2 - 1)]),
    "squared-norm": ("exp(-norm2(v)^2)", lambda x, y: [mp.exp(-x * x - y * y)]),
    "reductions": ("max(v)*min(v)", lambda x, y: [x * y]),
    "entrywise": ("max(v, b)*k", lambda x, y: [x * mp.pi / 4, y * mp.pi / 4]),
    "dot": ("dot(v, tanh(v))", lambda x, y: [x * mp.tanh(x) + y * mp.tanh(y)]),
    "quadratic": ("v @ A @ v", lambda x, y: [x * x + 1.5 * x * y + y * y / 4]),
    "transpose": ("sin(A.T @ v)", lambda x, y: [mp.sin(x - y / 2), mp.sin(2 * x + y / 4)]),
    "slices": ("sum(v[0:1]*v[1:])*A[0, 1] + A[1] @ v", lambda x, y: [2 * x * y - x / 2 + y / 4]),
}
