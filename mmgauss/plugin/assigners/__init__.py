"""Assigners for any measure, which never hold the matrix of objects by priors."""
