"""Association rules: finding them, measuring them, pruning them and recommending from them."""
