"""COFI-Closed, from El-Hajj and Zaïane, "Finding All Frequent Patterns Starting from the Closure"."""
