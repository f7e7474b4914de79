import pytest

from meshlos.report.drawing.fonts import font_for, shortened, width_of, wrapped
from meshlos.report.palette import OUTCOME_LOOKS, VERDICT_LOOKS

SYMBOLS = "".join(look.symbol for look in (*OUTCOME_LOOKS.values(), *VERDICT_LOOKS.values()))


@pytest.mark.parametrize("bold", [False, True])
def test_the_shipped_font_has_our_symbols_and_european_letters(bold):
    letters = SYMBOLS + "\u2192\u2022\u00b7\u00e9\u00df\u00f8\u0141\u0151\u0159\u011f\u03a9\u0416"
    font = font_for(letters, 20, bold)
    assert "font_source_sans_pro" in str(font.path)
    assert all(bytes(font.getmask(letter)) != bytes(font.getmask("\uffff")) for letter in letters)


def test_text_is_wrapped_or_shortened_to_fit_even_with_no_spaces():
    text = "a wall " + "W" * 60 + " and a wood"
    lines = wrapped(text, 100, 12)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(width_of(line, 12) for line in [*lines, shortened(text, 100, 12)]) <= 100
