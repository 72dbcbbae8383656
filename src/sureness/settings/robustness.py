"""Forwards to `sureness.settings`."""

from sureness.settings import RobustnessSettings as RobustnessSettings
