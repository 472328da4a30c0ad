"""Works on lists of identifiers."""


def unique(ids: list[int]) -> list[int]:
    """Returns the first occurrence of each id, in order."""
    result = []
    for item in ids:
        if item not in result:
            result.append(item)
    return result
