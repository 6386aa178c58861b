"""Completing and reading broken letters."""
