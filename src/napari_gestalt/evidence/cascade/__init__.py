"""Evidence from a cascade of pixel classifiers on fixed features."""
