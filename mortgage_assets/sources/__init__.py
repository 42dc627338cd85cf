"""Where rows come from. Each folder that declares `SOURCES` is one: see `interface.py`."""
