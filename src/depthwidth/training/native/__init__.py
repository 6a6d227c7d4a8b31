"""Training small ReLU networks on a CPU, with machine code that is generated for each shape.

XLA runs a step as dozens of separate kernels, and for a small network their overhead is most of
the time. Here a step is one function. `layout` places the numbers, `step` says what is done with
them, and `code` turns that into instructions with LLVM.
"""
