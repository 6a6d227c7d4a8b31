"""Training networks: one at a time here, and many shapes in `sweeps`."""
