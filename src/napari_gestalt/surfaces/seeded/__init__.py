"""Cells from their nuclei: each seed is a source of Geiger's diffusion, in a plane or a volume."""
