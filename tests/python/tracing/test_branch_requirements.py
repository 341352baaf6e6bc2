import primir
from primir import ops


def test_what_both_branches_need_is_a_requirement_and_what_one_needs_is_not():
    def function(x):
        if x.sum() > 0:
            assert x.shape[0] >= 2
            return x @ ops.ones((4, 2))
        return -x @ ops.ones((4, 2))

    (needed,) = primir.check(function, "f32[n,c]").requires
    assert (needed.condition, needed.op) == ("c == 4", "operator @")
