"""Muswords: sound as counts of a discrete vocabulary, so that a model of words can take it too."""
