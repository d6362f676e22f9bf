"""Measurements. Run each alone, on a quiet machine; pytest does not collect them."""
