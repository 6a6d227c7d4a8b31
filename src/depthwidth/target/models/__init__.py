"""Models as users write them: files, Python objects and traced functions. No proof trusts this."""
