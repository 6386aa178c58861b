"""From the photograph of a fragment to its lines, letters and readings."""
