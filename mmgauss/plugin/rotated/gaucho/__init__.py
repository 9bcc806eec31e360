"""GauCho: heads that predict the Cholesky factor of a Gaussian (Murrugarra-Llerena, Marques and Jung, 2025)."""
