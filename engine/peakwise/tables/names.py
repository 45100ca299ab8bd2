"""What the names of columns say: that they are coordinates, or codes. Importing this loads nothing else."""

import re
from collections.abc import Collection, Sequence
from itertools import product

LATITUDES = {"lat", "latitude"}
LONGITUDES = {"lon", "lng", "long", "longitude"}
AXES = {"x", "y", "z", "east", "easting", "north", "northing", "alt", "altitude", "elev", "elevation"}
AXES |= LATITUDES | LONGITUDES
_DEGREES = {"deg", "degrees", "n", "s", "e", "w"}
LENGTHS = {"m", "km", "mm", "cm", "ft", "px"}
_NOT_DEGREES = LENGTHS | {"rad", "radians", "ms"}
_CODE_ENDINGS = {"code", "zip", "zipcode", "postcode", "fips", "sku"}
_LISTED_CODE = re.compile(r"(\w+ )?(zip( ?code)?|post(al)? ?code|fips( code)?|sku)")  # but not sales_per_sku
# Only as the whole name: distance_to_store is a measure.
_CODE_NAMES = {"region", "state", "country", "county", "district", "city", "store", "branch", "category"}


def words_of(name: str) -> list[str]:
    """In lower case and without digits. `pickup_lat`, `Pickup Lat` and `pickupLat` are alike."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def find_coordinates(names: Sequence[str]) -> tuple[int, int] | None:
    """The places of the one latitude and longitude that go together, as `lat_ms` and `long_term` do not."""
    words = [set(words_of(name)) for name in names]
    latitudes, longitudes = (
        [place for place, each in enumerate(words) if each & axis and not each & (other | _NOT_DEGREES)]
        for axis, other in ((LATITUDES, LONGITUDES), (LONGITUDES, LATITUDES))
    )
    pairs = [
        (north, east)
        for north, east in product(latitudes, longitudes)
        if _name_one_thing([words[north], words[east]])
        or ("latitude" in words[north] and "longitude" in words[east])
    ]
    return pairs[0] if len(pairs) == 1 else None


def are_axes(names: Sequence[str]) -> bool:
    words = [set(words_of(name)) for name in names]
    return all(each & AXES for each in words) and _name_one_thing(words)


def names_a_code(name: str) -> bool:
    """For whole numbers."""
    *before, last = words_of(name) or [""]
    return last in _CODE_ENDINGS or (last in _CODE_NAMES and not before)


def names_a_listed_code(name: str) -> bool:
    """Of a place or a product, for whole numbers. Unlike `lines_of_code`, it is surely no amount."""
    return _LISTED_CODE.fullmatch(" ".join(words_of(name))) is not None


def _name_one_thing(words: Collection[set[str]]) -> bool:
    """The names differ only in their axes and units."""
    return len({frozenset(each - AXES - _DEGREES - LENGTHS) for each in words}) == 1
