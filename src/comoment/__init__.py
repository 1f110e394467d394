"""Linear regression and canonical correlation analysis from means, variances and covariances."""

from comoment._errors import ComomentError

__all__ = ["ComomentError"]
