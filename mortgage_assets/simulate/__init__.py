"""Invented files in the agencies' layouts. They exercise the product and prove nothing about real loans."""
