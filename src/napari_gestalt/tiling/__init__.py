"""Work on images that are too large for memory, in tiles on dask. It knows of no model.

`layout` cuts planes into tiles, `windows` runs a function on each through `scheduling`, `survey`
picks the parts that stand for a whole plane, and `mosaic` joins the objects of each `tile`.
`blocks` does the cutting and joining for volumes.
"""
