"""The depth-first search that threads, disk shards, Spark and FELINE share.

It works on ranks: the frequent items numbered from 0, the most frequent first.
"""
