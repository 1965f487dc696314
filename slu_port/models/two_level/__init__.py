"""The two-level model: an automaton over concepts, with an automaton over words in each."""
