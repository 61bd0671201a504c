"""The CATS tree of Cheung's thesis: its builder, MEOW and FELINE, and a sliding window on top of it."""
