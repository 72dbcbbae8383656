"""Each option and its default, written once. Free of NumPy, so that `--help` is quick."""
