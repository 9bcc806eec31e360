"""The structure tensor as the angle branch of FCOS (Bou et al., 2024)."""
