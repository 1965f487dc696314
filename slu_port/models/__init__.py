"""Intent and concept models.

`kinds.py` lists the kinds. Parsing starts from `loading.py` and `model.py`, and training from
`training.py` and `learner.py`. Parsing imports nothing from training.
"""
