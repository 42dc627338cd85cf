"""Decisions and adverse action reasons for applications."""
