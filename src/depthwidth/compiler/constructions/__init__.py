"""Ways to compute one operation with ReLU neurons, each at any accuracy. Nothing here proves."""
