"""The robustness analysis in words and figures."""
