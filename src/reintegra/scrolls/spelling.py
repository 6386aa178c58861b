"""The fuller spelling of many Qumran scribes, for the commonest words and endings."""

import re

PREFIX = r"\b(ו?[בכלמה]?)"
RULES = [
    (PREFIX + r"לא\b", r"\1לוא"),
    (PREFIX + r"כל(|ו|ם|ה)\b", r"\1כול\2"),
    (r"\b(ו?)כי\b", r"\1כיא"),
    (PREFIX + r"אלה(ים|י|יך|ינו|יכם|יהם|יו)\b", r"\1אלוה\2"),
    (PREFIX + r"אדני\b", r"\1אדוני"),
    (PREFIX + r"זאת\b", r"\1זואת"),
    (PREFIX + r"משה\b", r"\1מושה"),
    (PREFIX + r"יעקב\b", r"\1יעקוב"),
    (PREFIX + r"דוד\b", r"\1דויד"),
    (PREFIX + r"אנכי\b", r"\1אנוכי"),
    (PREFIX + r"ראש", r"\1רואש"),
    (PREFIX + r"(ק|ח)(דש|שך)", r"\1\2ו\3"),
    (r"\b(ו?[ית])אמר", r"\1ואמר"),
    (r"\bלאמר\b", "לאמור"),
    (r"\b(ו?)כה\b", r"\1כוה"),
    (r"(\w\wי|\w\w\w\w)ך\b", r"\1כה"),
    (r"(\w\w[כה])ם\b", r"\1מה"),
]


def spelt_fully(text: str) -> str:
    for pattern, fuller in RULES:
        text = re.sub(pattern, fuller, text)
    return text
