"""Wald's test, for any covariance that is given by a root. Leading axes are fits."""

import numpy as np

from comoment._numerics.matrices import product_of_sparse_blocks, row_norms, whitened_if_safe

LEAST_SHARE = 1e-6  # of a combination's length; less than this in a direction is only rounding
_MANY = 120  # distances, from which an SVD costs more than the fit


def wald_f(root: np.ndarray, distances: np.ndarray, least_error: np.ndarray | float) -> np.ndarray:
    """dᵀ (S Sᵀ)⁻¹ d over the number of distances. NaN if some direction's error is `least_error` or less."""
    if not distances.shape[-1]:
        return np.full(distances.shape[:-1], np.nan)
    if root.ndim == 2 and len(root) >= _MANY:
        # The test leaves no direction with less than a tenth of the least of these errors.
        covariance = product_of_sparse_blocks(root, root.T)
        is_clear = np.sqrt(covariance.diagonal().min()) > 10 * least_error
        if is_clear and (whitened := whitened_if_safe(covariance, distances)) is not None:
            return (whitened**2).mean()  # type: ignore[no-any-return]
    is_known = np.isfinite(root).all(axis=(-2, -1))
    directions, errors, _ = np.linalg.svd(np.where(is_known[..., None, None], root, 0), full_matrices=False)
    errors = np.where(errors > np.asarray(least_error)[..., None], errors, np.nan)
    return (((distances[..., None, :] @ directions)[..., 0, :] / errors) ** 2).mean(axis=-1)  # type: ignore[no-any-return]


def touches(combinations: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Whether each row of `combinations` has a part along some column of `directions`."""
    if not directions.shape[-1]:
        return np.zeros((combinations @ directions).shape[:-1], bool)
    return row_norms(combinations @ directions) > LEAST_SHARE * row_norms(combinations)  # type: ignore[no-any-return]
