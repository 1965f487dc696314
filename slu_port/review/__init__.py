"""A speaker's part in a port: reviewing its translations, and writing its dev set.

`items` has what is reviewed, `sheets` shows it to people, and `verdicts` decides what they said.
"""
