"""Measuring Reintegra beside its peers. The peers and DINOv2 come with the `benchmark` extra."""
