"""Ways to compute one operation with hinges. Each sizes itself for a price, and emits a block."""
