"""The errors that a user can act on. Any other exception is a fault of evenhand's."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data, an option or a file can't be used. The message gives the cause and the remedy."""


class InfeasibleError(InputError):
    """No model of this kind can meet the constraint on these rows."""


def listing(values: Iterable[object], limit: int = 12) -> str:
    """Quote values for a message, cutting a long list short."""
    quoted = [repr(str(value)) for value in values]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def unknown_name(kind: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a mistyped name, with the nearest match or else the choices."""
    by_folded = {str(option).casefold(): str(option) for option in known}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    remedy = (
        f"did you mean {by_folded[nearest[0]]!r}?"
        if nearest
        else f"choose from {listing(by_folded.values(), limit=30)}."
    )
    return InputError(f"There is no {kind} {str(name)!r}{where and ' ' + where}: {remedy}")
