"""One step of training as generated code: a forward pass, backpropagation, and the update."""

from collections.abc import Callable
from dataclasses import replace

from depthwidth.training.native.code import Array, Function, Index, Value
from depthwidth.training.native.layout import Layout, Slot
from depthwidth.training.recipe import Recipe

# Optax's defaults, so that either engine can go on from the other's checkpoint.
SQUARES_DECAY, _EPSILON = 0.999, 1e-8
# The moments of a neuron that is off decay into subnormal numbers, which are very slow.
_NEGLIGIBLE = 1e-32
_GRADIENTS, FIRST_MOMENTS, SECOND_MOMENTS = 1, 2, 3


def compile_steps(layout: Layout, recipe: Recipe) -> Callable[..., None]:
    """A function of `(memory, inputs, outputs, batches, factors, predicted, count)`.

    It makes `count` steps. `batches` has the rows of each, and of one more to fetch ahead.
    `factors` has two numbers for each: the learning rate, and what multiplies Adam's squares.
    If `predicted` is not null, it receives the network's outputs, and nothing is learnt.
    """
    code = Function(pointers=6)
    code.loop(code.arguments[-1], _Step(code, layout, recipe).write)
    return code.compiled()


class _Step:
    def __init__(self, code: Function, layout: Layout, recipe: Recipe) -> None:
        self.code, self.layout, self.recipe = code, layout, recipe
        self.sizes, self.batch = layout.sizes, layout.batch
        self.memory, inputs, outputs, batches, factors, self.predicted, _ = code.arguments
        self.inputs = Array(inputs, down=self.sizes[0])
        self.outputs = Array(outputs, down=self.sizes[-1])
        self.batches, self.factors = Array(batches, down=self.batch), Array(factors, down=2)
        self.values = [*map(self._array, layout.values)]
        self.weights = [*map(self._array, layout.weights)]
        self.biases = [*map(self._array, layout.biases)]
        self.last = len(self.weights) - 1

    def write(self, step: Index) -> None:
        code = self.code
        code.loop(self.batch, lambda row: self._gather(step, row))
        for layer in range(self.last):
            self._hidden_layer(layer, step)
        self._output_layer()
        learns = code.do.icmp_unsigned("==", self.predicted, self.predicted.type(None))
        with code.do.if_else(learns) as (learning, predicting):
            with learning:
                code.loop(self.batch, lambda row: self._residual(step, row))
                for layer in reversed(range(self.last + 1)):
                    self._gradients(layer)
                    if layer:
                        self._backward(layer)
                self._update(step)
            with predicting:
                code.loop(self.batch, lambda row: self._hand_back(step, row))

    def _gather(self, step: Index, row: Index) -> None:
        code = self.code
        chosen = code.index(self.batches, step, row)
        code.copy(
            self.sizes[0], code.address(self.inputs, chosen), code.address(self.values[0], row)
        )
        code.prefetch(code.address(self.outputs, chosen))

    def _hidden_layer(self, layer: int, step: Index) -> None:
        code, before, after = self.code, self.values[layer], self.values[layer + 1]

        def finish(row: Index, column: Index, total: Value) -> None:
            total = code.do.fadd(total, code.load(self.biases[layer], Index(), column))
            code.store(code.zero_where(total, "<", 0, total), after, row, column)
            if layer == 0 and self.sizes[0] > code.lanes:
                # Spread over the product, the next batch's trip from memory costs nothing.
                following = code.index(self.batches, Index(step.counter, 1), row)
                within = code.at_most(column, self.sizes[0] - 1)
                code.prefetch(code.address(self.inputs, following, within))

        code.product(
            (self.batch, self.sizes[layer + 1], self.sizes[layer]),
            lambda row, k: code.repeated(before, row, k),
            lambda k, column: code.load(self.weights[layer], k, column),
            finish,
        )

    def _output_layer(self) -> None:
        code = self.code

        def finish(row: Index, output: Index, lanes: Value) -> None:
            bias = code.scalar(self.biases[-1], Index(), output)
            code.store(code.do.fadd(code.total(lanes), bias), self.values[-1], row, output)

        code.product(
            (self.batch, self.sizes[-1], self.sizes[-2]),
            lambda row, k: code.load(self.values[-2], row, k),
            lambda k, output: code.load(self.weights[-1], output, k),
            finish,
            along_sum=True,
        )

    def _hand_back(self, step: Index, row: Index) -> None:
        code, width = self.code, self.sizes[-1]
        place = code.address(Array(self.predicted, 0, self.batch * width, width), step, row)
        code.copy(width, code.address(self.values[-1], row), place)

    def _residual(self, step: Index, row: Index) -> None:
        """Replace a row's outputs by the derivatives of the mean squared error by them."""
        code, chosen = self.code, self.code.index(self.batches, step, row)

        def differ(output: Index) -> None:
            found = code.scalar(self.values[-1], row, output)
            miss = code.do.fsub(found, code.scalar(self.outputs, chosen, output))
            share = miss.type(2 / (self.batch * self.sizes[-1]))
            code.store(code.do.fmul(miss, share), self.values[-1], row, output)

        code.loop(self.sizes[-1], differ)

    def _gradients(self, layer: int) -> None:
        code, slot = self.code, self.layout.weights[layer]
        values, pulls = self.values[layer : layer + 2]
        down, across = (pulls, values) if layer == self.last else (values, pulls)
        weights, bias = (self._span(a[layer], _GRADIENTS) for a in (self.weights, self.biases))
        code.product(
            (slot.rows, slot.columns, self.batch),
            lambda i, row: code.repeated(down, row, i),
            lambda row, j: code.load(across, row, j),
            lambda i, j, total: code.store(total, weights, i, j),
        )
        code.product(
            (1, self.sizes[layer + 1], self.batch),
            lambda *_: code.vector(1),
            lambda row, j: code.load(pulls, row, j),
            lambda i, j, total: code.store(total, bias, i, j),
        )

    def _backward(self, layer: int) -> None:
        """Replace the layer's inputs by the derivatives of the loss by the sums that gave them."""
        code, weights = self.code, self.weights[layer]
        values, pulls = self.values[layer : layer + 2]
        before, after = self.sizes[layer : layer + 2]
        if layer < self.last:
            stored, weights = weights.transposed, self._array(self.layout.flipped[layer - 1])

            def flip(i: Index) -> None:
                code.loop(before, lambda j: code.store(code.scalar(stored, i, j), weights, i, j))

            code.loop(after, flip)

        def finish(row: Index, j: Index, total: Value) -> None:
            code.store(code.zero_where(code.load(values, row, j), "<=", 0, total), values, row, j)

        code.product(
            (self.batch, before, after),
            lambda row, k: code.repeated(pulls, row, k),
            lambda k, j: code.load(weights, k, j),
            finish,
        )

    def _update(self, step: Index) -> None:
        code, momentum = self.code, self.recipe.momentum
        rate, correction = (code.repeated(self.factors, step, Index(None, k)) for k in (0, 1))
        parameters = Array(self.memory)

        def averaged(span: int, at: Index, decay: float, share: float, news: Value) -> Value:
            moments = self._span(parameters, span)
            news = code.do.fmul(code.vector(share), news)
            moment = code.call("fmuladd", code.vector(decay), code.load(moments, at), news)
            moment = code.zero_where(code.call("fabs", moment), "<", _NEGLIGIBLE, moment)
            code.store(moment, moments, at)
            return moment

        def update(at: Index) -> None:
            gradient = code.load(self._span(parameters, _GRADIENTS), at)
            if self.recipe.optimizer == "sgd":
                move = averaged(FIRST_MOMENTS, at, momentum, 1, gradient)
            else:
                mean = averaged(FIRST_MOMENTS, at, momentum, 1 - momentum, gradient)
                square = code.do.fmul(gradient, gradient)
                square = averaged(SECOND_MOMENTS, at, SQUARES_DECAY, 1 - SQUARES_DECAY, square)
                size = code.call("sqrt", code.do.fmul(square, correction))
                move = code.do.fdiv(mean, code.do.fadd(size, code.vector(_EPSILON)))
            moved = code.do.fsub(code.load(parameters, at), code.do.fmul(rate, move))
            code.store(moved, parameters, at)

        code.loop(self.layout.span, update, by=code.lanes)

    def _array(self, slot: Slot) -> Array:
        return Array(self.memory, slot.start, slot.stride)

    def _span(self, array: Array, span: int) -> Array:
        return replace(array, start=array.start + span * self.layout.span)
