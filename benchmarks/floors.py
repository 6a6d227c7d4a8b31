"""How sharp floors are, and how long they take. Prints Markdown tables."""

import time

from depthwidth.floors import Floors
from depthwidth.target import make_target

SQUARE = {"x": "-1:1", "y": "-1:1"}
# With 16 and 64 pieces: the least mean squared errors known, and the best sup floors known.
REFERENCE = {
    ("x^2", "0:1"): {"mse": (8.477e-8, 3.311e-10), "sup": (4.883e-4, 3.052e-5)},
    ("exp(x)", "0:1"): {"mse": (5.956e-8, 2.327e-10), "sup": (4.110e-4, 2.569e-5)},
    ("sin(x)", "0:pi"): {"mse": (6.958e-7, 2.631e-9), "sup": (1.429e-3, 8.803e-5)},
    ("x^3", "-1:1"): {"mse": (2.043e-6, 8.572e-9), "sup": (2.654e-3, 1.635e-4)},
}
TARGETS = [
    ("exp(x)", {"x": "0:1"}),
    ("sin(x)", {"x": "0:pi"}),
    ("log(x)", {"x": "1:10"}),
    ("sqrt(x)", {"x": "0:1"}),
    ("max(x^2, x)", {"x": "-1:2"}),
    ("x*y", SQUARE),
    ("x*y + sin(x)", SQUARE),
    ("sqrt(x^2 + y^2)", SQUARE),
    ("sum(sin(x))", {"x[1000]": "-1:1"}),
]


def timed(text, box, norm, question, argument):
    """From the text on, with nothing cached."""
    start = time.process_time()
    answer = question(Floors(make_target(text, box), norm), argument)
    return answer, f"{time.process_time() - start:.2f}"


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def main():
    header("Formula", "Norm", "Share of reference, 16 pieces", "CPU s", "64 pieces", "CPU s")
    for (text, box), norms in REFERENCE.items():
        for norm, references in norms.items():
            cells = []
            for pieces, reference in zip((16, 64), references, strict=True):
                floor, seconds = timed(text, {"x": box}, norm, Floors.at, pieces)
                cells += [f"{floor / reference:.1%}", seconds]
            row(f"`{text}` on {box}", norm, *cells)
    print()
    header("Formula", "Pieces for sup 1e-6", "CPU s", "CPU s, 1e9 pieces, sup", "The same, MSE")
    for text, box in TARGETS:
        pieces, seconds = timed(text, box, "sup", Floors.least_pieces, 1e-6)
        huge = [timed(text, box, norm, Floors.at, 10**9)[1] for norm in ("sup", "mse")]
        sides = ", ".join(f"{name}={ends}" for name, ends in box.items())
        row(f"`{text}` on {sides}", f"{pieces:,}", seconds, *huge)
    print()
    header("Formula", "Inputs", "Least width at depth 2 for 1e-6", "From one line", "CPU s")
    for text in ("sum(x^2)", "sum(sin(x))"):
        for inputs in (2, 10, 100):
            box = {f"x[{inputs}]": "-1:1"}
            width, seconds = timed(text, box, "sup", lambda f, eps: f.least_width(eps, 2), 1e-6)
            pieces, _ = timed(text, box, "sup", Floors.least_pieces, 1e-6)
            row(f"`{text}`", inputs, f"{width:,}", f"{pieces - 1:,}", seconds)


if __name__ == "__main__":
    main()
