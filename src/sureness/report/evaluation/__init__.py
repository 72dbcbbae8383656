"""The evaluation in words, tables and figures."""
