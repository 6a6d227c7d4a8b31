"""Formulas: the parser, the graph that it builds, and ways to evaluate that graph."""
