"""Fitting a model to examples: crops, augmentation and optimisers."""
