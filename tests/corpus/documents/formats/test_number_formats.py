from datetime import datetime, timedelta
from random import Random

import pytest

from mhqa_plugin.corpus.documents.formats.number_formats import shown


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (420000.0, "General", "420000"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.##", ".5"),
        (-1234.5, "#,##0.00 [$€-407]", "-1,234.50 €"),
        (-1234.5, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', "$(1,235)"),
        (0, '#,##0;[Red]-#,##0;"nil"', "nil"),
        (1_260_000, '0.0,," m"', "1.3 m"),
        (0.0725, "0.0%", "7.3%"),
        (5551234, "000-0000", "555-1234"),
        (42, "00000", "00042"),
        (99_960, "0.00E+00", "1.00E+05"),
        (12_345, "##0.0E+0", "12.3E+3"),
        (2.75, "# ?/?", "2 3/4"),
        (150, '[>100]"high";"low"', "high"),
        (7, "@", "7"),
        (47911.75, "dddd, d mmmm yyyy h:mm AM/PM", "Tuesday, 4 March 2031 6:00 PM"),
        (47911, "[$-409]mmm\\-yy;@", "Mar-31"),
        (1.5 + 5 / 1440, "[h]:mm", "36:05"),
        (61.25 / 86400, "mm:ss.00", "01:01.25"),
        (-3, "yyyy", "-3"),
    ],
)
def test_codes(value, code, text):
    assert shown(value, code) == text


def test_against_pythons_own_formats():
    random = Random(0)
    for _ in range(300):
        value = random.uniform(1, 10 ** random.randint(1, 9)) * random.choice([1, -1])
        for code, own in {"#,##0.00": ",.2f", "0": ".0f", "0.0%": ".1%", "0.00E+00": ".2E"}.items():
            assert shown(value, code) == format(value, own)
        at = datetime(1950, 1, 1) + timedelta(seconds=random.randrange(4 * 10**9))
        for epoch, is_1904 in ((datetime(1899, 12, 30), False), (datetime(1904, 1, 1), True)):
            text = shown((at - epoch) / timedelta(1), "ddd dd/mm/yyyy hh:mm:ss", is_1904)
            assert text == f"{at:%a %d/%m/%Y %H:%M:%S}"
