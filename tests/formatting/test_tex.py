import math
import random
import re
import unicodedata

import pytest

from channels.markdown.tex import to_unicode


@pytest.mark.parametrize(
    ("tex", "shown"),
    [
        (r"\frac{a+b}{c+d}", "(a + b)/(c + d)"),
        (r"\dfrac{1}{2}", "1/2"),
        (r"|-x|-1", "|-x| - 1"),
        (r"\frac12 mv^2", "(1/2) mv²"),
        (r"\frac{1}{2a}", "1/(2a)"),
        (r"a \div -\frac{b}{c}", "a ÷ -(b/c)"),
        (r"\left(\frac{a}{b}\right)^2", "(a/b)²"),
        (r"x = \frac{-b \pm \sqrt{b^2-4ac}}{2a}", "x = (-b ± √(b² - 4ac))/(2a)"),
        (r"\sqrt{2}x + \sqrt[3]{y} + x^3\sqrt{y}", "(√2)x + ∛y + x³(√y)"),
        (r"\sum_{i=1}^{n} i = \frac{n(n+1)}{2}", "∑ᵢ₌₁ⁿ i = n(n + 1)/2"),
        (r"\int_0^1 x\,dx", "∫₀¹ x dx"),
        (r"\frac{dy}{dx} = f'(x)", "dy/dx = f′(x)"),
        (r"\frac{\sin x}{x} \le 2\cos(\pi x)", "(sin x)/x ≤ 2 cos(πx)"),
        (r"O(n \log_2 n)", "O(n log₂ n)"),
        (r"9.8\,\text{m/s}^2 \approx 1{,}000 \text{ km per h}", "9.8 m/s² ≈ 1,000 km per h"),
        (r"\forall x \in \mathbb{R}, \mathbf{v} \ne \vec{u}", "∀x ∈ ℝ, 𝐯 ≠ u⃗"),
        (r"a \equiv b \pmod{n}", "a ≡ b (mod n)"),
        (r"\boxed{x = 50\%}", "x = 50%"),
        (r"2 - \boxed{a+b}", "2 - (a + b)"),
        (r"1,\frac{1}{2}", "1, 1/2"),
    ],
)
def test_simple_formulas_become_unicode(tex, shown):
    assert to_unicode(tex) == shown


@pytest.mark.parametrize(
    "tex",
    [
        r"\unknown",
        r"x^q",
        r"x^{1.5}",
        r"x^{y^2}",
        r"x^2^3",
        r"={^\text{ }}",
        r"x^2{^3}",
        r"{x^2}^3",
        r"{a+b}^2",
        r"a{b+c}",
        r"x^10",
        r"x_max",
        r"x^-1",
        r"x^(n+1)",
        r"x^*",
        r"2\frac{1}{2}",
        r"\frac{a}",
        r"\frac{}{b}",
        r"\sqrt[n]{x}",
        r"\hat{xy}",
        r"\overline{a+b}",
        r"\not=",
        r"a&b",
        r"a\\b",
        r"5%",
        r"a!=b",
        r"a->b",
        r"(a",
        r"a}",
        r"x^",
        r"\text{@all}",
        r"\left| a \left| b \right| c \right|",
        "x = 1\ny = 2",
        "x = 1\n-y = 2",
        "(" * 13 + "x" + ")" * 13,
        r"\sqrt" * 90,
        "x+" * 250 + "x",
    ],
)
def test_what_is_not_fully_understood_is_not_converted(tex):
    assert to_unicode(tex) is None


VALUES = {"a": 1.3, "b": 0.7, "x": 2.1, "n": 1.9, "π": math.pi}
SUM, PRODUCT, SIGNED, ADJACENT, POWER, ATOM = range(6)


def expression(rng, depth):
    """TeX with only the brackets that its two-dimensional form needs, its value, and how tightly it binds."""

    def part(tightest=SUM):
        tex, value, binding = expression(rng, depth - 1)
        return (tex if binding >= tightest else rng.choice(["(%s)", r"\left(%s\right)"]) % tex), value

    match rng.randrange(10) if depth else rng.randrange(2):
        case 0:
            number = rng.choice(["2", "3", "17", "0.5"])
            return number, float(number), ATOM
        case 1:
            name = rng.choice(list(VALUES))
            return name.replace("π", r"\pi "), VALUES[name], ATOM
        case 2:
            (a, x), (b, y) = part(), part(PRODUCT)
            return rng.choice([(f"{a}+{b}", x + y, SUM), (f"{a} - {b}", x - y, SUM)])
        case 3:
            (a, x), (b, y) = part(PRODUCT), part(SIGNED)
            return a + rng.choice([r"\cdot ", r"\times "]) + b, x * y, PRODUCT
        case 4:
            (a, x), (b, y), sign = part(PRODUCT), part(POWER), rng.choice(["", "-"])
            return a + rng.choice(["/", r"\div "]) + sign + b, x / (-y if sign else y), PRODUCT
        case 5:
            (a, x), (b, y) = part(ADJACENT), part(POWER)
            return a + (f"({b})" if b[0].isdigit() else rng.choice(["", " ", r"\,"]) + b), x * y, ADJACENT
        case 6:
            (a, x), (b, y) = part(), part()
            return rf"\frac{{{a}}}{{{b}}}", x / y, ATOM
        case 7:
            (a, x), (index, degree) = part(), rng.choice([("", 2), ("[3]", 3)])
            return rf"\sqrt{index}{{{a}}}", math.pow(x, 1 / degree), ATOM
        case 8:
            (a, x), (b, y, _) = part(ATOM), expression(rng, rng.randrange(2))
            return f"{a}^{{{b}}}", math.pow(x, y), POWER
        case _:
            a, x = part(ADJACENT)
            return f"-{a}", -x, SIGNED


RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇˣⁿ"


def evaluate(text, adjacent_first):
    """By ordinary precedence. Readers differ on whether a/bc and √bc take in the c, so both ways must agree."""
    tokens = [*re.findall(rf"[{RAISED}]+|[0-9.]+|\S", text), ""][::-1]

    def total():
        value = product()
        while tokens[-1] in ("+", "-"):
            value += product() if tokens.pop() == "+" else -product()
        return value

    def product():
        value = signed()
        while tokens[-1] not in ("+", "-", ")", ""):
            operator = tokens.pop() if tokens[-1] in "·×/÷" else "·"
            value = value / signed() if operator in "/÷" else value * signed()
        return value

    def signed():
        if tokens[-1] == "-":
            tokens.pop()
            return -signed()
        value = power()
        while adjacent_first and tokens[-1] not in "+-)·×/÷":
            value *= power()
        return value

    def power():
        token = tokens.pop()
        if token in "√∛":
            is_bare, value = tokens[-1] != "(", power()
            while adjacent_first and is_bare and tokens[-1] not in "+-)·×/÷√∛":
                value *= power()
            return math.pow(value, 1 / 2 if token == "√" else 1 / 3)
        value = total() if token == "(" else VALUES.get(token) or float(token)
        if token == "(":
            assert tokens.pop() == ")"
        if tokens[-1] and tokens[-1][0] in RAISED:
            lowered = unicodedata.normalize("NFKC", tokens.pop()).replace("−", "-")
            value = math.pow(value, evaluate(lowered, adjacent_first))
        return value

    value = total()
    assert tokens == [""]
    return value


def test_no_conversion_changes_a_value():
    rng, converted = random.Random(1), 0
    for _ in range(4000):
        try:
            tex, value, _ = expression(rng, rng.randrange(1, 5))
        except (ArithmeticError, ValueError):
            continue
        if shown := to_unicode(tex):
            converted += 1
            for adjacent_first in (False, True):
                assert math.isclose(evaluate(shown, adjacent_first), value, abs_tol=1e-9), (tex, shown)
    assert converted > 2500
