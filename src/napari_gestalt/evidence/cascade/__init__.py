"""The evidence of model formats 1 and 2: pixel classifiers on fixed features. It is only read."""
