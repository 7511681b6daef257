import numpy as np
import pytest

from shortlist.web.maps import backdrop, map_of


def test_the_map_keeps_distances_and_any_place_in_view():
    frame = backdrop(np.array([[60.0, 10.0], [60.1, 10.2], [np.nan, np.nan]]))
    south_west, north_east = map_of(frame, 60.0, 10.0), map_of(frame, 60.1, 10.2)
    km = float(south_west["bar_words"].split()[0]) / south_west["bar"]
    assert km * (north_east["x"] - south_west["x"]) == pytest.approx(11.1, rel=0.03)
    assert km * (south_west["y"] - north_east["y"]) == pytest.approx(11.1, rel=0.03)
    assert abs(map_of(frame, 40.0, -70.0)["x"]) < 200
    assert map_of(frame, None, None) is None
