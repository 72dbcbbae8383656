"""The 38 features, a module a family."""
