"""Figures of finished results, drawn on the caller's axes."""
