"""A speaker's part in a port: reviewing its translations, and writing its dev set.

`catalogue` is the record, `sheets` a view of it, and `verdicts` brings the two to a port.
"""
