"""The read-only HTTP API, and the page that browses a catalogue through it."""
