"""From users' files to a catalogue, and from its tags to counts of terms."""
