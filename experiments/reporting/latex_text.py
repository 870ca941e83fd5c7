"""Escapes text for LaTeX, estimates its width, and breaks it into lines."""

import functools
import re
import unicodedata

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma"
    " sigma tau upsilon phi chi psi omega"
)
_MATHS = {chr(ord("α") + at): name for at, name in enumerate(_GREEK.split()) if name != "-"}
_MATHS |= {sign.upper(): _MATHS[sign].title() for sign in "γδθλξπσφψω"}
_MATHS |= {"±": "pm", "×": "times", "≤": "leq", "≥": "geq", "→": "rightarrow", "∞": "infty"}
_ESCAPES = (
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {'"': r'\texttt{"}', "`": r"\textasciigrave{}", "−": "$-$"}
    | {sign: f"$\\{name}$" for sign, name in _MATHS.items()}
)
# Besides ASCII, what pdfLaTeX sets without a package.
_KNOWN = (
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
    "ĆćČčĚěĞğİıŁłŃńŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž–—‘’“”…°²³µ€£§"
)
# Upper bounds on the widths of LaTeX's default letters with their kerning, in em.
_WIDTHS = {
    letter: width
    for letters, width in {
        "ijlf.,:;'![]|": 0.31,
        "trsI()-": 0.4,
        " cez_": 0.45,
        "0123456789ag": 0.5,
        "dhknoquvxy": 0.56,
        "bp": 0.59,
        "ABCDEFGHJKLNOPQRSTUVXYZw+=<>±−" + "".join(_MATHS).lower(): 0.79,
        "…": 1.4,
    }.items()
    for letter in letters
}
_WIDEST = 1.03
# Where a line may end: after a space or a separator, and between the words of a CamelCase name.
_BREAK = re.compile(r"(?<= )|(?<=[_/:=,-])(?! |\d{3})|(?<=[a-z])(?=[A-Z][a-z])")


def latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(map(_letter, _tidy(text))))


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _is_known(letter: str) -> bool:
    return letter in _ESCAPES or letter in _KNOWN or " " <= letter <= "~"


def _letter(letter: str) -> str:
    """Escape a character. One that pdfLaTeX cannot set appears there as its code point."""
    if _is_known(letter):
        return _ESCAPES.get(letter, letter)
    code = f"{{[}}U+{ord(letter):04X}]"
    return rf"\ifdefined\Uchar {letter}\else {code}\fi{{}}" if letter.isprintable() else code


@functools.lru_cache(4096)
def text_width(text: str) -> float:
    """The most em that the text takes once it is set."""
    return sum(
        _WIDTHS.get(one, _WIDEST) if _is_known(one) else text_width(f"[U+{ord(one):04X}]")
        for one in _tidy(text)
    )


def wrapped(text: str, width: float, indent: float = 0) -> list[str]:
    """Break text into lines of at most `width` em. All but the first leave room for `indent`."""
    lines = [""]
    for word in _BREAK.split(_tidy(text)):
        for piece in word if text_width(word) > width - indent else [word]:
            if lines[-1] and text_width(lines[-1] + piece) > width - indent * (len(lines) > 1):
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines if line.strip()] or [""]
