import numpy as np
import pytest

import leanon
import made_up


def test_numbers_pair_up_by_name_and_are_ranked_by_the_first():
    old = made_up.result({"a": 1.0, "b": 2.0, "gone": 0.5})
    new = made_up.result({"new": 9.0, "b": 3.0, "a": 4.0})
    frame = leanon.compare(old=old, new=new).to_frame()
    assert (list(frame.index), list(frame.columns)) == (["b", "a", "gone", "new"], ["old", "new"])
    np.testing.assert_array_equal(frame, [[2, 3], [1, 4], [0.5, np.nan], [np.nan, 9]])


def test_one_name_for_different_columns_is_refused_but_their_order_is_free():
    ab, ba, ac = (
        made_up.result({"g": 1.0}, feature_groups={"g": list(each)}) for each in ("ab", "ba", "ac")
    )
    assert len(leanon.compare(one=ab, two=ba).to_frame()) == 1
    with pytest.raises(leanon.InputError, match="'a', 'b' in 'one', but 'a', 'c' in 'three'"):
        leanon.compare(one=ab, two=ba, three=ac)


def test_notes_name_their_result_unless_all_share_them():
    one = made_up.result({"a": 1.0}, notes=("Both.", "Only one."))
    two = made_up.result({"a": 1.0}, notes=("Both.",))
    assert leanon.compare(one=one, two=two).notes == ("Both.", "one: Only one.")


def test_different_units_get_a_note():
    loss, auc = made_up.result({"a": 1.0}), made_up.result({"a": 1.0}, scoring="roc_auc")
    assert "different units" in leanon.compare(loss=loss, auc=auc).notes[0]


def test_anything_but_named_results_is_refused():
    with pytest.raises(leanon.InputError, match="nothing to compare"):
        leanon.compare()
    with pytest.raises(leanon.InputError, match="needs a title"):
        leanon.compare(made_up.result({"a": 1.0}))
    with pytest.raises(leanon.InputError, match="'a' is a DataFrame"):
        leanon.compare(a=made_up.result({"a": 1.0}).to_frame())
