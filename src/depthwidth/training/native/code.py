"""Loops and vector arithmetic, compiled by LLVM for this machine."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding, ir

Value = Any
"""An instruction's result, or a constant."""

_FLOAT, _INT, _INT32, _POINTER = ir.FloatType(), ir.IntType(64), ir.IntType(32), ir.PointerType()


class Processor(NamedTuple):
    """`lanes` floats fit in a vector register, and `sums` registers are free to add up in."""

    name: str
    features: str
    lanes: int
    sums: int


@cache
def processor() -> Processor:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    has = binding.get_host_cpu_features()
    lanes, sums = (16, 24) if has.get("avx512f") else (8, 12) if has.get("avx") else (4, 12)
    return Processor(binding.get_host_cpu_name(), has.flatten(), lanes, sums)


class Index(NamedTuple):
    """A loop's counter plus a constant, kept apart so that the constant costs no instruction."""

    counter: Value = None
    offset: int = 0


@dataclass(frozen=True)
class Array:
    """Four-byte numbers from `start` past `pointer`. Rows are `down` apart, columns `across`."""

    pointer: Value
    start: int = 0
    down: int = 1
    across: int = 1

    @property
    def transposed(self) -> "Array":
        return Array(self.pointer, self.start, self.across, self.down)


class Function:
    """A function that is being written. It takes `pointers` pointers, and then a count."""

    def __init__(self, pointers: int) -> None:
        self.lanes = processor().lanes
        self._vector = ir.VectorType(_FLOAT, self.lanes)
        self._module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [_POINTER] * pointers + [_INT])
        self._function = ir.Function(self._module, signature, "run")
        self.arguments = self._function.args
        self.do = ir.IRBuilder(self._function.append_basic_block())

    def compiled(self) -> Callable[..., None]:
        self.do.ret_void()
        host = processor()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
            cpu=host.name, features=host.features, opt=2, jit=True
        )
        code = binding.create_mcjit_compiler(binding.parse_assembly(str(self._module)), machine)
        code.finalize_object()
        types = [ctypes.c_void_p] * (len(self.arguments) - 1) + [ctypes.c_int64]
        call = ctypes.CFUNCTYPE(None, *types)(code.get_function_address("run"))
        # The instructions are freed with `code`.
        call.code = code  # type: ignore[attr-defined]
        return call

    def loop(
        self, count: Value, body: Callable[..., Any], carried: Sequence[Value] = (), by: int = 1
    ) -> list[Value]:
        """Call `body(index, *carried)` for 0, `by`, 2·`by` and so on below `count`, at least once.

        Where values are carried, `body` returns the next ones, and `loop` the last.
        """
        before, inside = self.do.block, self._function.append_basic_block()
        self.do.branch(inside)
        self.do.position_at_end(inside)
        firsts = [_INT(0), *carried]
        counter, *values = places = [self.do.phi(first.type) for first in firsts]
        results = body(Index(counter), *values)
        nexts = [self.do.add(counter, _INT(by)), *(results if carried else ())]
        for place, first, following in zip(places, firsts, nexts, strict=True):
            place.add_incoming(first, before)
            place.add_incoming(following, self.do.block)
        after = self._function.append_basic_block()
        end = _INT(count) if isinstance(count, int) else count
        self.do.cbranch(self.do.icmp_signed("<", nexts[0], end), inside, after)
        self.do.position_at_end(after)
        return nexts[1:]

    def product(
        self,
        sizes: tuple[int, int, int],
        left: Callable[[Index, Index], Value],
        right: Callable[[Index, Index], Value],
        finish: Callable[[Index, Index, Value], None],
        along_sum: bool = False,
    ) -> None:
        """Call `finish(i, j, Σ left(i, k)·right(k, j))`, with i, j and k below `sizes`.

        The values are vectors, so j goes up by `lanes`, or k does if they lie `along_sum`. Sums
        are made in tiles that fill the registers: 6 rows by 4 vectors take 10 loads for 24
        multiplications.
        """
        rows, columns, terms = sizes
        column_step, term_step = (1, self.lanes) if along_sum else (self.lanes, 1)

        def tile(some_rows: list[Index], some_columns: list[Index]) -> None:
            def add_term(k: Index, *sums: Value) -> list[Value]:
                rights, earlier, later = [right(k, j) for j in some_columns], iter(sums), []
                for i in some_rows:
                    factor = left(i, k)
                    later += [self.call("fmuladd", factor, r, next(earlier)) for r in rights]
                return later

            cells = [(i, j) for i in some_rows for j in some_columns]
            totals = self.loop(terms, add_term, [self.vector(0)] * len(cells), term_step)
            for cell, total in zip(cells, totals, strict=True):
                finish(*cell, total)

        def panel(some_columns: list[Index]) -> None:
            height = min(8, processor().sums // len(some_columns))
            self._in_groups(rows, 1, height, lambda some_rows: tile(some_rows, some_columns))

        self._in_groups(columns, column_step, 4 if processor().sums > 12 else 3, panel)

    def address(self, array: Array, row: Index, column: Index = Index()) -> Value:  # noqa: B008
        pointer, offset = array.pointer, array.start
        for index, stride in ((row, array.down), (column, array.across)):
            offset += index.offset * stride
            if index.counter is not None:
                steps = self.do.mul(index.counter, _INT(stride))
                pointer = self.do.gep(pointer, [steps], source_etype=_FLOAT)
        return self.do.gep(pointer, [_INT(offset)], source_etype=_FLOAT)

    def load(self, array: Array, *at: Index) -> Value:
        """The vector that starts at this row and column."""
        return self.do.load(self.address(array, *at), align=4, typ=self._vector)

    def scalar(self, array: Array, *at: Index) -> Value:
        return self.do.load(self.address(array, *at), align=4, typ=_FLOAT)

    def repeated(self, array: Array, *at: Index) -> Value:
        """A vector with this one number in every lane."""
        blank = self._vector(ir.Undefined)
        first = self.do.insert_element(blank, self.scalar(array, *at), _INT32(0))
        return self.do.shuffle_vector(first, blank, ir.VectorType(_INT32, self.lanes)(None))

    def index(self, array: Array, *at: Index) -> Index:
        """An entry of an array of int32, as an index."""
        return Index(self.do.sext(self.do.load(self.address(array, *at), typ=_INT32), _INT))

    def at_most(self, index: Index, most: int) -> Index:
        value = self.do.add(index.counter or _INT(0), _INT(index.offset))
        return Index(self._intrinsic("llvm.smin.i64", _INT, value, _INT(most)))

    def store(self, value: Value, array: Array, *at: Index) -> None:
        self.do.store(value, self.address(array, *at), align=4)

    def copy(self, count: int, source: Value, destination: Value) -> None:
        """Copy `count` floats from one address to another."""
        whole = count - count % self.lanes
        ends = Array(source), Array(destination)
        if whole:
            self.loop(whole, lambda k: self.store(self.load(ends[0], k), ends[1], k), by=self.lanes)
        if count > whole:
            at, rest = Index(None, whole), ir.VectorType(_FLOAT, count - whole)
            self.store(self.do.load(self.address(ends[0], at), align=4, typ=rest), ends[1], at)

    def prefetch(self, address: Value) -> None:
        """Start to bring this address into the cache."""
        self._intrinsic("llvm.prefetch.p0", ir.VoidType(), address, *map(_INT32, (0, 2, 1)))

    def vector(self, number: float) -> Value:
        return self._vector([float(number)] * self.lanes)

    def call(self, name: str, *vectors: Value) -> Value:
        """One of LLVM's functions of vectors, such as sqrt."""
        return self._intrinsic(f"llvm.{name}.v{self.lanes}f32", self._vector, *vectors)

    def total(self, vector: Value) -> Value:
        """The sum of a vector's lanes."""
        name = f"llvm.vector.reduce.fadd.v{self.lanes}f32"
        return self._intrinsic(name, _FLOAT, _FLOAT(-0.0), vector, fastmath=["reassoc"])

    def zero_where(self, left: Value, relation: str, right: float, value: Value) -> Value:
        """`value`, but 0 in each lane where the relation holds. It never holds for NaN."""
        holds = self.do.fcmp_ordered(relation, left, self.vector(right))
        return self.do.select(holds, self.vector(0), value)

    def _intrinsic(self, name: str, result: Any, *values: Value, **flags: Any) -> Value:
        signature = ir.FunctionType(result, [value.type for value in values])
        function = self._module.globals.get(name) or ir.Function(self._module, signature, name)
        return self.do.call(function, values, **flags)

    def _in_groups(
        self, stop: int, step: int, most: int, body: Callable[[list[Index]], None]
    ) -> None:
        """Call `body` on the multiples of `step` below `stop`, at most `most` at a time."""
        offsets = range(0, stop, step)
        whole = len(offsets) // most * most
        if whole:
            self.loop(
                whole * step,
                lambda first: body([Index(first.counter, offset) for offset in offsets[:most]]),
                by=most * step,
            )
        if offsets[whole:]:
            body([Index(None, offset) for offset in offsets[whole:]])
