"""Numba source of the kernels. It is imported only to compile them; `native.Kernel` calls the result."""
