"""G-Rep: RepPoints whose point sets are fitted as Gaussians (Hou et al., 2023)."""
