import re
from pathlib import Path

import numpy as np

from padacli.recordings.simulate import simulate_run, write_edf
from tests.helpers import NAMES, simulated_edf


def test_outliers_come_first_with_their_reasons_and_names_stay_text(pada):
    for number in range(1, 5):
        simulated_edf(f"raw/{number}.edf", number, 12)
    made = simulate_run(5, 12)
    signals = (made.brain + made.blinks)[:, : 160 * 60] * np.array([1] * 7 + [30, 0] + [1] * 7)[:, None]
    write_edf(Path("raw/5.edf"), signals, NAMES, 160, [*made.cues[:9], (58.0, "left_hand"), (59.0, "right_hand")])
    Path("who.csv").write_text("path,subject\n1.edf,A\n2.edf,B\n3.edf,C\n4.edf,D\n5.edf,z<b>x</b>\n6.edf,lost")
    pada("preprocess", "raw", "out.h5", "--set", "manifest=who.csv", status=1)
    assert "1 of 5 subjects" in pada("quality", "out.h5").out
    pada("quality", "out.h5")  # an earlier page is replaced
    page = Path("quality.html").read_text("utf-8")
    first_row = page.split("<tr><td>")[1]
    assert all(text in first_row for text in ("z&lt;b&gt;x&lt;/b&gt;", "2 trials dropped", "lacks C3", "noisy: T7"))
    assert all(text in page for text in ("C3 (flat)", "(ends after the recording)", ": removed", "absent here: lost"))
    assert page.count("<polyline") == 10 and "<b>x" not in page
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))


def test_a_scalp_map_has_the_nose_up_and_the_left_on_the_left():
    import base64
    import io

    from PIL import Image

    from padacli.report.scalp_map import scalp_map

    uri = scalp_map(tuple(NAMES), np.array([name == "F3" for name in NAMES], float))
    shades = np.array(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))))
    row, column = np.unravel_index(shades.argmax(), shades.shape)
    assert 5 < row < 13 and 6 < column < 14
    assert scalp_map(("EEG 001", "Cz"), np.ones(2)) is None
