"""Parts that build on MMRotate."""
