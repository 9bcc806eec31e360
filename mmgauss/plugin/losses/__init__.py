"""Losses for ``loss_bbox``."""
