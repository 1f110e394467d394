"""Double-double arithmetic, the cross-product kernel and the factorization."""
