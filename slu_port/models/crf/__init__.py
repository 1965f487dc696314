"""The conditional random field: trained by CRFsuite, decoded in NumPy."""
