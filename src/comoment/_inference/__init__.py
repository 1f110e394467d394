"""What analyses share: options, folds, penalties and resampling."""
