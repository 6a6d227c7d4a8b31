"""A network before it has layers: neurons that read exact sums of other neurons."""
