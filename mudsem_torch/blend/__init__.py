"""`model=blend`: several aspect models, a linear tag-to-tag model, the tags themselves, and the sound."""
