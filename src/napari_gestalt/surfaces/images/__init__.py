"""Surfaces in micrographs, where edges and inducers are learned from examples."""
