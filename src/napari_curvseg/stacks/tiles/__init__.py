"""Images that are too large, and movies that are too long, to keep their stages in memory.

`plan` cuts each frame into tiles, `reading` reads them, `tile` segments one, `schedule` runs them on Dask,
`stitch` joins their region graphs, and `run` makes the result. A small frame is a single tile.
"""
