"""Changing results: merging a user's corrections, setting objects aside, and crops."""
