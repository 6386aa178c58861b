"""Model files: loading, saving and running them."""

from reintegra.models.store import Card, Model, ModelLike, load_model, save_model, shipped_models

__all__ = ["Card", "Model", "ModelLike", "load_model", "save_model", "shipped_models"]
