"""Mood from tags and from sound (Saari 2015)."""
