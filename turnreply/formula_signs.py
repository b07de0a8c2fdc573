"""The little that is needed before `formulas` is, which most replies never import."""

LABEL = r"[^\W_]++(?:[ ,.-]++[^\W_]++)*+"  # never a formula between `\[` and `\]`


def may_have_formulas(text: str) -> bool:
    return "$" in text or "\\" in text
