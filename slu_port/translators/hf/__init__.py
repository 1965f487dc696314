"""`hf:MODEL`: neural translation on this machine, by CTranslate2."""
