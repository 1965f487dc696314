from hypothesis import given
from hypothesis import strategies as st

from slu_port.report.page import Axis


@given(st.lists(st.integers(-(10**7), 10**7).map(lambda n: n / 1_000), min_size=1))
def test_an_axis_has_a_few_ticks_that_enclose_the_values(values):
    axis = Axis.around(values)
    assert 2 <= len(axis.ticks) <= 9
    assert all(0 <= axis.place(value, 0, 100) <= 100 for value in values)


def test_an_axis_of_counts_has_whole_ticks():
    assert Axis.around([1, 2], whole=True).ticks == [1, 2]
