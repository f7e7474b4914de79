import numpy as np

from meshlos.report.palette import OUTCOME_LOOKS, VERDICT_LOOKS, ink_on, rgb


def luminance(colour):
    channels = np.array(rgb(colour)) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4) @ [
        0.2126,
        0.7152,
        0.0722,
    ]


def test_outcomes_can_be_told_apart_without_colour():
    looks = OUTCOME_LOOKS.values()
    assert len({look.symbol for look in looks}) == len(looks)
    patterns = [look.pattern for name, look in OUTCOME_LOOKS.items() if name != "agree"]
    assert None not in patterns and len(set(patterns)) == len(patterns)


def test_each_symbol_contrasts_with_its_colour():
    for look in (*OUTCOME_LOOKS.values(), *VERDICT_LOOKS.values()):
        dark, light = sorted([luminance(look.colour), luminance(ink_on(look.colour))])
        assert (light + 0.05) / (dark + 0.05) >= 4.5, look
