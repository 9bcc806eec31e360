"""LGBB: heads that predict a Gaussian in linear coordinates (Zhou et al., 2023)."""
