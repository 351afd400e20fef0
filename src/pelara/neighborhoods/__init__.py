"""The mathematics of `NeighborsRanker`: finding neighbours, their votes, and their models."""
