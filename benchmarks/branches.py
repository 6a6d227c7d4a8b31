"""Formulas with branches, removable singularities or steps that span decades: sizes and times."""

from formulas import heading, line, read_box, timed_build, worst_error

from depthwidth.target import make_target

EPS = 1e-3
CASES = [
    ("sin(x)/x", "x=-10:10"),
    ("0.1*(V + 40)/(1 - exp(-(V + 40)/10))", "V=-100:50"),
    ("x*log(x)", "x=0:2"),
    ("(sin(a - b)/(a - b))^2", "a=-2:2 b=-2:2"),
    ("(a - b)/log(a/b)", "a=5:80 b=5:80"),
    ("sqrt(sin(x))", "x=0:pi"),
    ("(x < 1)*x^2 + (x >= 1)*(2*x - 1)", "x=-1:3"),
    ("sign(v)*v^2", "v=-2:2"),
    ("where(x^2 + y^2 < 1, sqrt(1 - x^2 - y^2), 0)", "x=-1:1 y=-1:1"),
    ("where(x < 0, sin(x), sin(x) + 0.001)", "x=-1:1"),
    ("atan2(y, x)", "x=-1:1 y=0.5:1"),
    ("softmax(v)", "v[3]=-10:10"),
    ("exp(a)/(exp(a) + exp(b) + exp(c))", "a=-10:10 b=-10:10 c=-10:10"),
    ("log(exp(a) + exp(b))", "a=-30:30 b=-30:30"),
    ("x^4/(k^4 + x^4)", "x=0:100 k=0.1:10"),
    ("w^3/(exp(w/T) - 1)", "w=0.2:5 T=0.15:5"),
    ("sqrt(a^2 + b^2 - 2*a*b*cos(t))", "a=1:2 b=1:2 t=0:3"),
    ("sqrt(x^2 - 2*x*y + y^2)", "x=-1:1 y=-1:1"),
    ("x^y", "x=0:2 y=1:3"),
]

if __name__ == "__main__":
    heading(
        f"The fewest neurons for a proven {EPS:g} in float64.",
        *("Formula", "Box", "Neurons", "Bound / worst error", "CPU seconds"),
    )
    for formula, box in CASES:
        network, seconds = timed_build(formula, box, EPS)
        worst = worst_error(network, make_target(formula, read_box(box)))
        ratio = f"{network.bound / worst:.2f}" if worst else "no error found"
        line(f"`{formula}`", box, network.neurons, ratio, f"{seconds:.1f}")
