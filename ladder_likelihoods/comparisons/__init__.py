"""Several runs in one table: tension, the preference between models, and grids."""
