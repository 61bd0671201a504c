"""Mining baskets that do not fit in memory, as shards of projections."""
