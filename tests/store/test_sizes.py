import pytest

from store.sizes import parse_size, short_size, spell_size

M, G = 1024**2, 1024**3


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("512M", 512 * M),
        ("512m", 512 * M),
        ("1.5GB", 1536 * M),
        ("2GiB", 2 * G),
        ("2Gi", 2 * G),
        (" 2 gb ", 2 * G),
        (".5G", 512 * M),
        ("2048K", 2 * M),
        ("1048576B", M),
    ],
)
def test_sizes_as_people_write_them(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    "text", ["", "512", "G", "-1G", "1,5G", "2 gigs", "50%", "1e3M", "2G2M", "9" * 99 + "G"]
)
def test_anything_else_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="like 512M"):
        parse_size(text)


@pytest.mark.parametrize(
    ("size", "text"),
    [(0, "0.0K"), (9.5 * M, "9.5M"), (9.99 * M, "10M"), (999 * M, "999M"), (1000 * M, "1.0G")],
)
def test_a_short_size_fits_four_cells(size, text):
    assert short_size(size) == text


@pytest.mark.parametrize("text", ["2G", "1.5G", "1.1G", "1100M", "100M", "10G"])
def test_a_limit_is_spelled_as_it_was_typed(text):
    assert spell_size(parse_size(text)) == text
