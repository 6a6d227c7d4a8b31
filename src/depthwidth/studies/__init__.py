"""Answers that combine building, floors, inspection and training."""
