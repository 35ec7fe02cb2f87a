from pathlib import Path

from tests.helpers import rows


def test_subjects_whom_a_run_lacks_are_left_out_only_on_request(pada):
    Path("in.csv").write_text("subject,A,B,C\nS1,81,70,62\nS2,,60,55\nS3,75,71,\nS4,93,66,58\nS5,64,61,69\n")
    assert "--common-subjects" in pada("stats", "in.csv", status=1).err
    warned = pada("stats", "in.csv", "--common-subjects").err
    assert "no score for S2" in warned and "no score for S3" in warned
    common = rows("stats.csv")
    pada("stats", "in.csv", "--subjects", "S1,S4,S5")
    assert common == rows("stats.csv") and [row["n"] for row in common] == ["3", "3"]
