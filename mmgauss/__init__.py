"""Boxes as Gaussians for MMRotate and MMDetection.

Importing this package loads nothing else: the measures are in :mod:`mmgauss.functional`, and configs reach the plugin
through ``type='mmgauss.Name'``.
"""

__version__ = "0.1.0"
