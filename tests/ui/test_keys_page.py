import tomllib
from itertools import combinations

from console.ui.bindings import keymap_with
from scripts.keys_page import PAGE, keys_page


def test_the_keys_page_matches_the_bindings():
    assert PAGE.read_text(encoding="utf-8") == keys_page(), "run `python -m scripts.keys_page`"


def test_the_pages_example_remaps():
    example = tomllib.loads(keys_page().partition("```toml")[2].partition("```")[0])["keys"]
    keymap = keymap_with(
        {name: keys if isinstance(keys, str) else ",".join(keys) for name, keys in example.items()}
    )
    assert keymap.key("resume") == "F5"
    assert "ctrl+n" in keymap["down"].keys


def test_a_config_that_took_one_of_the_fleets_keys_keeps_it():
    keymap = keymap_with({"resume": "ctrl+r"})
    assert keymap.key("resume") == "Ctrl+R"
    assert keymap["reload"].keys == ()


def test_no_two_bindings_share_a_key_in_one_place():
    for one, other in combinations(keymap_with({}), 2):
        if not one.places or not other.places or one.places & other.places:
            assert set(one.keys).isdisjoint(other.keys), f"{one.id} and {other.id} share a key"
