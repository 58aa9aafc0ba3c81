from hypothesis import given
from hypothesis import strategies as st

from toolbarn.matrix.values import changes, fill, mismatches

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(st.text(max_size=2), parts, max_size=3),
    max_leaves=6,
)


def test_a_variable_keeps_its_type_alone_and_is_text_among_words():
    assert fill({"${k}": ["${n}", "n=${n}", "$${n}"]}, {"k": "key", "n": [1]}) == {"key": [[1], "n=[1]", "${n}"]}


def test_what_a_variable_holds_is_not_filled_in_again():
    assert fill("say ${said}", {"said": "${SECRET}", "SECRET": "hush"}) == "say ${SECRET}"


def test_true_is_not_one_and_text_is_not_a_number():
    assert list(mismatches([True, "1"], [1, 1], "a")) == ["a[0] is 1, expected true", 'a[1] is 1, expected "1"']


@given(st.lists(JSON, max_size=4), st.randoms())
def test_order_is_not_state(items, random):
    assert not list(changes({"a": items}, {"a": random.sample(items, len(items))}, "state"))


@given(st.lists(JSON, max_size=4), JSON)
def test_any_added_item_is_found_even_a_duplicate(items, extra):
    assert len(list(changes([*items, extra], [*items, extra, extra], "state"))) == 1
