"""Training one network. Only `engine` imports JAX, and only worker processes import it."""
