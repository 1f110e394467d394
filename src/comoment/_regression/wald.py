"""Wald's test, for any covariance that is given by a root. Leading axes are fits."""

import numpy as np

LEAST_SHARE = 1e-6  # of a combination's length; less than this in a direction is only rounding


def wald_f(root: np.ndarray, distances: np.ndarray, least_error: np.ndarray | float) -> np.ndarray:
    """dᵀ (S Sᵀ)⁻¹ d over the number of distances. NaN if some direction's error is `least_error` or less."""
    if not distances.shape[-1]:
        return np.full(distances.shape[:-1], np.nan)
    is_known = np.isfinite(root).all(axis=(-2, -1))
    directions, errors, _ = np.linalg.svd(np.where(is_known[..., None, None], root, 0), full_matrices=False)
    errors = np.where(errors > np.asarray(least_error)[..., None], errors, np.nan)
    return (((distances[..., None, :] @ directions)[..., 0, :] / errors) ** 2).mean(axis=-1)  # type: ignore[no-any-return]


def touches(combinations: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Whether each row of `combinations` has a part along some column of `directions`."""
    parts = np.hypot.reduce(combinations @ directions, axis=-1, initial=0)
    return parts > LEAST_SHARE * np.hypot.reduce(combinations, axis=-1, initial=0)  # type: ignore[no-any-return]
