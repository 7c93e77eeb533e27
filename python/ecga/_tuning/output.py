"""The last number in what a program printed."""

import re

_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# A name such as p99 or sha-256 is matched too, so that its digits are passed over. A unit may follow a number.
_WORD = re.compile(
    r"""(?P<number>(?:(?<!\w)[-+])?(?:
            (?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:\.?e[-+]?\d+)?
            | \b(?:nan|inf|infinity)\b))
        | [^\W\d]\w*(?:[-.](?=\d)\w+)*""",
    re.VERBOSE | re.IGNORECASE,
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(?:\d+|\d{1,3}(?:\.\d{3})+),\d+(?:e[-+]?\d+)?", re.IGNORECASE)


def last_number(text: str) -> float | None:
    """None if there is none.

    Raises:
        ValueError: A comma makes it ambiguous.
    """
    for line in reversed(_COLOUR.sub("", text).replace("\N{MINUS SIGN}", "-").splitlines()):
        if numbers := [word for word in _WORD.finditer(line) if word["number"]]:
            return _with_commas(line, numbers[-1])
    return None


def _with_commas(line: str, last: re.Match[str]) -> float:
    """A comma may part thousands, decimals or columns."""
    start = len(line[: last.start()].rstrip("0123456789,."))
    start -= line[:start].endswith("-")
    whole = line[start : last.end()].lstrip(",.")
    grouped = _THOUSANDS.fullmatch(whole)
    if grouped and line[start - 1 : start] != "," and re.search(r"[^\W\d]", line) and line[start] != ",":
        return float(whole.replace(",", ""))
    if grouped or _DECIMAL_COMMA.fullmatch(whole):
        raise ValueError(
            f"the command printed {line.strip()!r:.200}, where {whole} may be one number or several; "
            "have it print the value last, without a comma"
        )
    return float(last["number"])
