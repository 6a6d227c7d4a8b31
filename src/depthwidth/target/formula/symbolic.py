"""SymPy expressions as formula text. SymPy is imported only by a caller who passes one."""

import sys
from collections.abc import Collection
from functools import reduce
from typing import Any

from depthwidth.core.errors import InputError
from depthwidth.core.printing import shortened
from depthwidth.target.formula.tokens import plain_name


def is_symbolic(value: object) -> bool:
    sympy = sys.modules.get("sympy")
    return sympy is not None and isinstance(value, sympy.Basic | sympy.MatrixBase)


def symbolic_text(expression: Any, declared: Collection[str]) -> str:
    """Text with the same meaning. A float of ordinary precision means its shortest decimal."""
    from sympy.printing.str import StrPrinter

    class Printer(StrPrinter):  # type: ignore[misc]
        def _print(self, part: Any, **options: Any) -> str:
            text = str(super()._print(part, **options))
            # As text, the imaginary unit would pass for a variable named I.
            if getattr(part, "is_number", False) and text.isidentifier() and text != "pi":
                raise InputError(
                    f"The SymPy expression holds the constant {text}. Use finite real numbers, pi "
                    "and E only, and make each variable with sympy.Symbol."
                )
            return text

        def _print_Symbol(self, symbol: Any) -> str:
            # Unchecked, a symbol named "e", "a+b" or "x²" would take on another meaning as text.
            if (name := plain_name(symbol.name)) not in declared:
                raise InputError(
                    f"The symbol {shortened(symbol.name)} has no box. Name it in box or const."
                )
            return name

        _print_Dummy = _print_MatrixSymbol = _print_Symbol

        def _print_Float(self, value: Any) -> str:
            is_double = value._prec <= 53 and sys.float_info.min <= abs(value) <= sys.float_info.max
            return repr(float(value)) if is_double else str(value)

        def _print_Exp1(self, _: Any) -> str:
            return "exp(1)"

        def _print_sinc(self, call: Any) -> str:
            return f"sin_rest1({self._print(call.args[0])})"

        def _print_Piecewise(self, cases: Any) -> str:
            *first, (value, condition) = ([*map(self._print, case)] for case in cases.args)
            last = value if condition == "True" else f"where({condition}, {value})"
            earlier = "".join(f"{value} if {test} else " for value, test in first)
            return f"({earlier}{last})"

        def _print_Relational(self, relation: Any) -> str:
            left, right = (self.parenthesize(side, 35) for side in relation.args)
            return f"{left} {relation.rel_op} {right}"

        def _print_ITE(self, choice: Any) -> str:
            return f"where({', '.join(map(self._print, choice.args))})"

        def _print_Xor(self, parity: Any) -> str:
            """SymPy's own spelling, a ^ b, would be read as a power."""
            return reduce("(~({}) != ~({}))".format, map(self._print, parity.args))

        def _print_Heaviside(self, call: Any) -> str:
            x, at_zero = map(self._print, call.args)
            return f"where({x} == 0, {at_zero}, {x} > 0)"

        def _print_MatrixBase(self, matrix: Any) -> str:
            return f"[{', '.join(map(self._print, matrix))}]"

        def _print_MatMul(self, _: Any) -> str:
            raise InputError("Cannot read a symbolic matrix product. Write it as text, as A @ x.")

        _print_MatPow = _print_Inverse = _print_MatMul

    try:
        return str(Printer().doprint(expression))
    except (RecursionError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            "The SymPy expression is nested too deeply or holds too long a number. Simplify it."
        ) from error
