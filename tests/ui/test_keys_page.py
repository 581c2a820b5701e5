import tomllib

from console.ui.bindings import keymap_with
from scripts.keys_page import PAGE, keys_page


def test_the_keys_page_matches_the_bindings():
    assert PAGE.read_text(encoding="utf-8") == keys_page(), "run `python -m scripts.keys_page`"


def test_the_pages_example_remaps():
    example = tomllib.loads(keys_page().partition("```toml")[2].partition("```")[0])["keys"]
    keymap = keymap_with(
        {name: keys if isinstance(keys, str) else ",".join(keys) for name, keys in example.items()}
    )
    assert keymap.key("resume") == "Ctrl+R" and "ctrl+n" in keymap["down"].keys


def test_no_two_bindings_share_a_key_in_one_place():
    spelled_out = {binding.id: ",".join(binding.keys) for binding in keymap_with({})}
    assert list(keymap_with(spelled_out)) == list(keymap_with({}))
