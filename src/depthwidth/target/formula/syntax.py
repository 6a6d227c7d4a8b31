"""The grammar. A formula becomes a list of steps for a stack, operands before their operator.

    expression = condition ["if" condition "else" expression]
    condition  = clause {("or" | "|") clause}
    clause     = comparison {("and" | "&") comparison}
    comparison = {"not"} sum {("<=" | "<" | ">=" | ">" | "==" | "!=") sum}
    sum        = term {("+" | "-") term}
    term       = factor {("*" | "/" | "@") factor}
    factor     = ("-" | "+" | "√" | "~") factor | atom {index | ".T" | superscript} ["^" factor]
    atom       = number | name | name "(" arguments ")" | "(" expression ")" | "[" arguments "]"

A long sum or product is one step, so its length costs neither recursion nor repeated work.
"""

from typing import Literal, NamedTuple

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.target.formula.limits import MAX_NESTING
from depthwidth.target.formula.tokens import Token, error_at, excerpt, tokenize

Operation = Literal[
    "number", "name", "qualified", "call", "list", "sum", "product", "compare", "^", "@", ".T", "[]"
]
Index = tuple[int | slice, ...]

_COMPARISONS = ("<=", "<", ">=", ">", "==", "!=")
_MAX_INDEX_DIGITS = 18


class Step(NamedTuple):
    operation: Operation
    operands: int
    """How many values it takes from the stack."""
    start: int
    end: int
    words: tuple[str, ...] = ()
    """The number or name, or the operator before each operand (between them, in a comparison)."""
    subscripts: Index = ()


def parse(text: str) -> list[Step]:
    return _Parser(text).whole()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = tokenize(text)
        self._position = 0
        self._nesting = 0
        self._steps: list[Step] = []

    def whole(self) -> list[Step]:
        if self._next.kind == "end":
            raise InputError('The formula is empty. Give one, as "x*y + sin(x)".')
        self._expression()
        if self._position < len(self._tokens) - 1:
            raise self._unexpected()
        return self._steps

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    def _accept(self, *symbols: str) -> str:
        """Take the next token if it is one of these symbols."""
        token = self._tokens[self._position]
        if token.kind != "symbol" or token.text not in symbols:
            return ""
        self._position += 1
        return token.text

    def _emit(
        self, operation: Operation, operands: int, start: int, *words: str, subscripts: Index = ()
    ) -> None:
        end = self._tokens[self._position - 1].end
        self._steps.append(Step(operation, operands, start, end, words, subscripts))

    def _accept_word(self, word: str, symbol: str = "") -> bool:
        """Take the next token if it is this word. Where a value may stand, it is still a name."""
        is_word = self._next[:2] == ("name", word)
        self._position += is_word
        return is_word or bool(self._accept(symbol))

    def _expression(self) -> None:
        starts = [self._next.start]
        self._condition()
        while self._accept_word("if"):
            self._condition()
            if not self._accept_word("else"):
                raise self._error("An else is missing. Write a branch as a if x < 1 else b.")
            starts.append(self._next.start)
            self._condition()
        for start in reversed(starts[:-1]):
            self._emit("call", 3, start, "a if c else b")

    def _condition(self) -> None:
        """Loops stand in for three rules of the grammar, so that nesting takes less stack."""
        first, clauses = self._next.start, 0
        while not clauses or self._accept_word("or", "|"):
            clause, comparisons = self._next.start, 0
            while not comparisons or self._accept_word("and", "&"):
                negations = self._negations()
                start, relations = self._next.start, []
                self._sum()
                while relation := self._accept(*_COMPARISONS):
                    relations.append(relation)
                    self._sum()
                if relations:
                    self._emit("compare", len(relations) + 1, start, *relations)
                for start in reversed(negations):
                    self._emit("call", 1, start, "logical_not")
                comparisons += 1
            if comparisons > 1:
                self._emit("call", comparisons, clause, "a and b")
            clauses += 1
        if clauses > 1:
            self._emit("call", clauses, first, "a or b")

    def _negations(self) -> list[int]:
        """Takes each "not" that a value follows, and gives their places."""
        starts = []
        while self._next[:2] == ("name", "not"):
            word, after = self._tokens[self._position : self._position + 2]
            # "not -x" is a negation, while "not - x" and "not-x" subtract from a variable.
            is_sign = after.text == "-" and word.end < after.start
            is_sign = is_sign and self._tokens[self._position + 2].start == after.end
            if not (
                is_sign or after.kind in ("number", "name", "qualified") or after.text in ("(", "~")
            ):
                break
            starts.append(self._next.start)
            self._position += 1
        return starts

    def _sum(self) -> None:
        start = self._next.start
        self._term()
        signs = ["+"]
        while sign := self._accept("+", "-"):
            signs.append(sign)
            self._term()
        if len(signs) > 1:
            self._emit("sum", len(signs), start, *signs)

    def _term(self) -> None:
        start = self._next.start
        self._factor()
        while True:
            operators = ["*"]
            while operator := self._accept("*", "/"):
                operators.append(operator)
                self._factor()
            if len(operators) > 1:
                self._emit("product", len(operators), start, *operators)
            if not self._accept("@"):
                return
            self._factor()
            self._emit("@", 2, start)

    def _factor(self) -> None:
        start = self._next.start
        if self._nesting > MAX_NESTING:
            raise self._error(
                f"The formula is nested past the limit of {MAX_NESTING} levels. Flatten it."
            )
        self._nesting += 1
        if prefix := self._accept("-", "+", "√", "~"):
            self._factor()
            if prefix in "√~":
                self._emit("call", 1, start, "sqrt" if prefix == "√" else "logical_not")
            else:
                self._emit("sum", 1, start, prefix)
        else:
            self._atom()
            self._suffixes(start)
            if self._accept("^"):
                self._factor()
                self._emit("^", 2, start)
        self._nesting -= 1

    def _atom(self) -> None:
        token = self._next
        if token.kind == "number":
            self._position += 1
            self._emit("number", 0, token.start, token.text)
        elif token.kind == "name" or token.kind == "qualified":
            self._position += 1
            if self._accept("("):
                self._emit("call", self._arguments(")"), token.start, token.text)
            else:
                self._emit(token.kind, 0, token.start, token.text)
        elif self._accept("("):
            self._expression()
            self._close(")", token.start)
        elif self._accept("["):
            self._emit("list", self._arguments("]"), token.start)
        elif token.text == "|":
            raise self._error("Unexpected character '|'. Write an absolute value as abs(x).")
        elif token.kind == "end":
            raise self._error("The formula ends too early. Add a number or a name.")
        else:
            raise self._error(f"A value is missing before {self._written(token)!r}. Add one.")

    def _arguments(self, closer: str) -> int:
        opened = self._tokens[self._position - 1].start
        self._expression()
        count = 1
        while self._accept(","):
            self._expression()
            count += 1
        self._close(closer, opened)
        return count

    def _suffixes(self, start: int) -> None:
        while True:
            token = self._next
            if token.kind == "superscript":
                self._position += 1
                self._emit("number", 0, token.start, token.text)
                self._emit("^", 2, start)
            elif self._accept(".T"):
                self._emit(".T", 1, start)
            elif self._accept("["):
                subscripts = [self._subscript()]
                while self._accept(","):
                    subscripts.append(self._subscript())
                if not self._accept("]"):
                    raise self._bad_index()
                self._emit("[]", 1, start, subscripts=tuple(subscripts))
            else:
                return

    def _subscript(self) -> int | slice:
        parts = [self._integer()]
        while len(parts) < 3 and self._accept(":"):
            parts.append(self._integer())
        if len(parts) == 1 and parts[0] is not None:
            return parts[0]
        if len(parts) == 1 or parts[2:] == [0]:
            raise self._bad_index()
        return slice(*parts)

    def _integer(self) -> int | None:
        sign = self._accept("-")
        token = self._next
        if token.kind == "number" and token.text.isdigit() and len(token.text) <= _MAX_INDEX_DIGITS:
            self._position += 1
            return int(sign + token.text)
        if sign:
            raise self._bad_index()
        return None

    def _close(self, closer: str, opened: int) -> None:
        if self._accept(closer):
            return
        if self._next.kind == "end":
            raise error_at(self._text, opened, f"This bracket is never closed. Add {closer!r}.")
        raise self._unexpected()

    def _unexpected(self) -> InputError:
        """A complete value is followed by something that cannot continue it."""
        before, token = self._tokens[self._position - 1], self._next
        left, right = self._written(before), self._written(token)
        if token.kind == "symbol" and token.text in ")]":
            return self._error(f"This {right!r} matches no open bracket. Remove or pair it.")
        if token.text == "," and "Piecewise" in self._text:
            return self._error("Piecewise is read only from SymPy. In text, write where(c, a, b).")
        if token.text == ",":
            return self._error(
                "Unexpected comma. Write decimals with a point, as 0.5, and a vector as [x, y]."
            )
        if token.text == ":":
            return self._error(
                f"Unexpected colon. Divide with /, and give ranges with {option('box')}."
            )
        if before.kind == "name":
            cure = f"Write {left}*{right} for a product, or {left}({right}) for a function."
        else:
            cure = f"For a product, write {left}*{right}."
        return self._error(f"An operator is missing. {cure}")

    def _bad_index(self) -> InputError:
        return self._error("Cannot read this index. Use whole numbers, as x[0], x[2:5] or A[0, 1].")

    def _written(self, token: Token) -> str:
        return excerpt(self._text, token.start, token.end)

    def _error(self, message: str) -> InputError:
        return error_at(self._text, self._next.start, message)
