"""Filling and extending paintings."""
