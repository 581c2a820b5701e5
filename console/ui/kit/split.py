"""Where a list and its detail lie."""

from textual.geometry import Region

LIST_FRAME = 3
"""A list's borders and column titles."""

_SIDE_BY_SIDE_FROM = 150
_WIDEST_DETAIL = 100


def is_side_by_side(area: Region) -> bool:
    return area.width >= _SIDE_BY_SIDE_FROM


def split(area: Region, rows: int, share_beside: float, share_below: float) -> tuple[Region, Region] | None:
    """The list's part and the detail's, whose shares are given. None if there is room for only one."""
    if is_side_by_side(area):
        return area.split_vertical(area.width - min(_WIDEST_DETAIL, int(area.width * share_beside)))
    if area.height < 4 * LIST_FRAME:
        return None
    return area.split_horizontal(min(rows + LIST_FRAME, int(area.height * (1 - share_below))))
