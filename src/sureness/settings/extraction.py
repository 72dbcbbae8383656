"""Forwards to `sureness.settings`."""

from sureness.settings import ExtractionSettings as ExtractionSettings
