"""Label files, tiles, merging, submissions and pictures. Nothing here imports PyTorch or OpenMMLab."""
