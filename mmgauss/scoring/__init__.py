"""The DOTA and AI-TOD protocols. Nothing here imports PyTorch or OpenMMLab."""
