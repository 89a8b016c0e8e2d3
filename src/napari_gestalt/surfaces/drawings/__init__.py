"""Surfaces in drawings: regions, their borders, inducers, links, loops, layers and occlusion.

Positions and directions here are complex numbers, row + 1j * column. A curve has its own surface
on its left, which is 1j times its direction.
"""
