"""Whole objects that overlap: inducers, loops of stretches, one selection, and depth order."""
