"""What analyses share: options, folds, principal axes for penalties, resampling and multivariate tests."""
