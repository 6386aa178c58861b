"""The addresses under /api. They check and translate; the work is done elsewhere."""
