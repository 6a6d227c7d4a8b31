import pytest

from depthwidth.core.files import as_text

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_short_files_decode_to_what_was_saved(encoding):
    for text in ("1\n", "µ\n1\n", "T (°C),p\r\n1,2\r\n", "café;€\r3,5;4\r", ""):
        assert as_text(text.encode(encoding)).read() == text
