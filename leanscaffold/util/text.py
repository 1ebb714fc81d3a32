"""Names in messages and options: short lists, spelling suggestions and `--mission` matching."""

from collections.abc import Callable, Iterable, Sequence
lazy from difflib import get_close_matches


def format_name_list(
    names: Sequence[str], limit: int = 5, format_name: Callable[[str], str] = str, separator: str = ", "
) -> str:
    """Join `names`, and replace those after the first `limit` with their count."""
    if len(names) <= limit + 1:
        return separator.join(map(format_name, names))
    return f"{separator.join(map(format_name, names[:limit]))} and {len(names) - limit:,} more"


def suggest_names(query: str, names: Iterable[str]) -> list[str]:
    """Return the `names` that contain `query`, else those with a similar spelling, with or without a namespace."""
    query, by_lowercase_name = query.lower(), {name.lower(): name for name in sorted(names)}
    if superstrings := [name for lowercase_name, name in by_lowercase_name.items() if query in lowercase_name]:
        return sorted(superstrings, key=len)
    by_suffix = {lowercase_name[-len(query) - 1 :]: name for lowercase_name, name in by_lowercase_name.items()}
    for candidates in (by_lowercase_name, by_suffix):
        if matches := get_close_matches(query, candidates, cutoff=0.7):
            return [candidates[match] for match in matches]
    return []


def match_missions(query: str, titles: Sequence[str], goals: Sequence[str | None] = ()) -> list[int]:
    """Return the indexes of the missions that the `--mission` value `query` selects.

    The first of these rules that matches applies: a position from 1, a complete title, the name or namespace of the
    mission's goal in `goals`, a substring of a title. Case and repeated whitespace are ignored.
    """
    query = " ".join(query.split()).casefold()
    if query.isdecimal() and len(query) < 9 and 1 <= int(query) <= len(titles):
        return [int(query) - 1]
    return (
        [index for index, title in enumerate(titles) if title.casefold() == query]
        or [index for index, goal in enumerate(goals) if goal and f"{goal}.".casefold().startswith(f"{query}.")]
        or [index for index, title in enumerate(titles) if query in title.casefold()]
    )
