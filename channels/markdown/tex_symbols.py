"""The TeX that has a Unicode form. Whatever is not listed here is shown verbatim."""

from enum import Enum, auto


class SymbolKind(Enum):
    """How a piece of a formula binds to its neighbours."""

    NUMBER = auto()
    LETTER = auto()
    CLOSED = auto()  # any other operand that needs no brackets: (a + b), x², a word
    ROOT = auto()
    FRACTION = auto()
    BOXED = auto()
    FUNCTION = auto()
    SIGN = auto()
    OPERATOR = auto()
    RELATION = auto()
    SEPARATOR = auto()
    OTHER = auto()


def _pairs(table: str) -> dict[str, str]:
    """Each entry is a command's name and then its one character."""
    return {f"\\{entry[:-1]}": entry[-1] for entry in table.split()}


def _plain(characters: str) -> dict[str, str]:
    return {character: character for character in characters}


_FUNCTIONS = (
    "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth log ln lg exp "
    "min max sup inf lim det dim ker deg gcd arg Pr"
)
_BY_KIND = {
    SymbolKind.LETTER: _pairs(
        "alphaα betaβ gammaγ deltaδ epsilonϵ varepsilonε zetaζ etaη thetaθ varthetaϑ iotaι kappaκ lambdaλ muμ nuν "
        "xiξ piπ rhoρ varrhoϱ sigmaσ varsigmaς tauτ upsilonυ phiϕ varphiφ chiχ psiψ omegaω GammaΓ DeltaΔ ThetaΘ "
        "LambdaΛ XiΞ PiΠ SigmaΣ UpsilonΥ PhiΦ PsiΨ OmegaΩ infty∞ partial∂ nabla∇ hbarℏ ellℓ alephℵ emptyset∅ "
        "varnothing∅"
    ),
    SymbolKind.FUNCTION: _pairs("sum∑ prod∏ int∫ iint∬ iiint∭ oint∮ bigcup⋃ bigcap⋂")
    | {f"\\{name}": name for name in _FUNCTIONS.split()},
    SymbolKind.SIGN: _plain("+-−") | _pairs("pm± mp∓"),
    SymbolKind.OPERATOR: _plain("*")
    | _pairs("times× cdot· div÷ ast∗ star⋆ circ∘ bullet∙ oplus⊕ otimes⊗ odot⊙")
    | _pairs("cup∪ cap∩ setminus∖ land∧ wedge∧ lor∨ vee∨")
    | {"\\bmod": "mod"},
    SymbolKind.RELATION: _plain("=<>")
    | _pairs(
        "lt< gt> le≤ leq≤ leqslant≤ ge≥ geq≥ geqslant≥ ne≠ neq≠ ll≪ gg≫ approx≈ sim∼ simeq≃ cong≅ equiv≡ propto∝ "
        "in∈ notin∉ ni∋ subset⊂ subseteq⊆ supset⊃ supseteq⊇ perp⊥ parallel∥ mid∣ nmid∤ to→ rightarrow→ gets← "
        "leftarrow← leftrightarrow↔ Rightarrow⇒ Leftarrow⇐ Leftrightarrow⇔ longrightarrow⟶ longleftarrow⟵ "
        "Longrightarrow⟹ implies⟹ impliedby⟸ iff⟺ Longleftrightarrow⟺ mapsto↦ uparrow↑ downarrow↓ "
        "rightleftharpoons⇌ therefore∴ because∵"
    )
    | {":=": ":="},
    SymbolKind.SEPARATOR: _plain(",;.") | {"\\quad": "\u2003", "\\qquad": "\u2003\u2003"},
    SymbolKind.OTHER: _plain("/|:?€£¥")
    | _pairs(
        "%% $$ ## && |‖ vert| Vert‖ colon: ldots… dots… cdots⋯ forall∀ exists∃ nexists∄ neg¬ lnot¬ angle∠ triangle△ "
        "degree° prime′ top⊤ bot⊥ square□ blacksquare■ checkmark✓"
    ),
}
# A symbol may also be typed as itself, but a bare % begins a comment and a bare & a column.
SYMBOLS = {
    token: (text, kind)
    for kind, table in _BY_KIND.items()
    for name, text in table.items()
    for token in ([name] if text.isascii() else [name, text])
}

OPENERS = _plain("([") | _pairs("{{ lbrace{ langle⟨ lfloor⌊ lceil⌈ lvert| lVert‖")
CLOSERS = _plain(")]") | _pairs("}} rbrace} rangle⟩ rfloor⌋ rceil⌉ rvert| rVert‖")
BARS = _plain("|") | _pairs("|‖ vert| Vert‖")
SPACES = frozenset(["~", "\\,", "\\:", "\\;", "\\ "])
LAYOUT_ONLY = frozenset(
    [r"\!", r"\displaystyle", r"\textstyle", r"\limits"]
    + [f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r")]
)
FRACTIONS = frozenset([r"\frac", r"\dfrac", r"\tfrac", r"\cfrac"])
ROOTS = {"2": "√", "3": "∛", "4": "∜"}
ACCENTS = _pairs("hat\u0302 widehat\u0302 bar\u0304 overline\u0305 tilde\u0303 dot\u0307 ddot\u0308 vec\u20d7")
# As Unicode names them. These alphabets carry meaning: a bold v is another thing than v.
ALPHABETS = {r"\mathbb": "DOUBLE-STRUCK", r"\mathbf": "BOLD", r"\boldsymbol": "BOLD", r"\mathcal": "SCRIPT"}


def _forms(plain: str, raised: str) -> dict[str, str]:
    return dict(zip(plain, raised, strict=True))


SCRIPTS = {
    "^": _forms("0123456789+-−=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
    | _forms("abcdefghijklmnoprstuvwxyz", "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ")
    | _forms("ABDEGHIJKLMNOPRTUVW⊤∘′", "ᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂᵀ°′"),
    "_": _forms("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎") | _forms("aehijklmnoprstuvx", "ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"),
}
