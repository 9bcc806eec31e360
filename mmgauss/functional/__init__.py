"""Measures."""

from .information import *  # noqa: F403
