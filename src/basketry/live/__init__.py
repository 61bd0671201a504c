"""Frequent itemsets that stay exact while their baskets change."""
