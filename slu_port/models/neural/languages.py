"""How a target language differs from what source rows can show."""

VERB_FINAL = {
    *("am", "as", "az", "bn", "bo", "eu", "fa", "gu", "hi", "hy", "ja", "ka", "kk", "kn", "ko"),
    *("ku", "ky", "ml", "mn", "mr", "my", "ne", "or", "pa", "ps", "sd", "si", "so", "ta", "te"),
    *("tg", "tk", "tr", "tt", "ug", "ur", "uz"),
}
"""Their verbs come last, and their phrases in a freer order."""

UNSPACED = {"cmn", "ja", "km", "lo", "my", "th", "yue", "zh"}

PARTICLES = {
    "ja": frozenset((*"のをにはがでとへもや", "から", "まで", "には", "では", "への", "での"))
}
"""They follow a concept as prepositions precede one, but look to the encoder like its ending."""
