"""The stages of a segmentation in three dimensions.

`reading` chooses the `lattice` on which objects are round, `sections` reads the evidence onto it,
a `scene` cuts that into `supervoxels` and selects among their unions by the `energy` of their
`terms`, and `layers` places each border by `diffusion`.
"""
