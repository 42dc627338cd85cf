"""Invented files in the agencies' layouts."""
