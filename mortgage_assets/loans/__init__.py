"""Agency loans, whichever agency they come from: schemas, labels, samples, study rows and histories.

An agency's own folder under `sources` reads its layouts into the tables of `schemas`, and declares an `Agency`.
"""
