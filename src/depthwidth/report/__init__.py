"""Pictures and self-contained pages of saved results."""
