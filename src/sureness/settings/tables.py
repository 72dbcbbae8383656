"""Forwards to `sureness.settings`."""

from sureness.settings import Columns as Columns
