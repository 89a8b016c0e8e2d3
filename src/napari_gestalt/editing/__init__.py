"""Changing results: a user's corrections, a preview joined to examples, and crops."""
