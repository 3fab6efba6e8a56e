from hypothesis import given
from hypothesis import strategies as st

from simeye.design.cost import Cost
from simeye.results.records import Trial
from simeye.search.front import pareto

POINTS = st.lists(
    st.tuples(st.integers(1, 4), st.integers(1, 50), st.floats(0.5, 20)), min_size=1, max_size=30
)


@given(POINTS, st.integers(1, 8))
def test_the_front_is_undominated_within_its_limit_and_near_the_best(points, limit):
    trials = [
        Trial(n, {}, {}, Cost(cameras, pixels), ()) for n, (cameras, pixels, _) in enumerate(points)
    ]
    errors = {n: error for n, (_, _, error) in enumerate(points)}
    front = [points[trial.number] for trial in pareto(trials, errors, ("cameras", "pixels"), limit)]
    assert 1 <= len(front) <= limit
    assert min(error for *_, error in front) <= 1.15 * min(errors.values())
    for cameras, pixels, error in front:
        assert not any(c <= cameras and p <= pixels and e < error for c, p, e in points)
