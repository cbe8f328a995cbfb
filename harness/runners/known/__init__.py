"""One module for each known runner. `python` and `node` hold what the runners of one stack share."""
