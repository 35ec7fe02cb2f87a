from pathlib import PurePosixPath

import pytest

from padacli.names import matching, natural_key
from padacli.recordings.identity import recognise
from padacli.recordings.markers import marker_key
from padacli.signals.channels import channel_key, channel_roles, mark_lettered_cap, mirrored, standard_name
from padacli.signals.positions import known_positions, positions


@pytest.mark.parametrize(
    "expected",
    [
        {"S001/S001R04.edf": ("S001", "1", "04"), "S001/S001R06.edf": ("S001", "1", "06")},
        {"A01T.gdf": ("A01", "1", None), "A01E.gdf": ("A01", "2", None), "B0104E.gdf": ("B01", "04", None)},
        {"sub-01/ses-pre/eeg/sub-01_ses-pre_task-mi_run-2_eeg.edf": ("sub-01", "pre", "2")},
        {"controls/P07/day2/block3.cnt": ("P07", "2", "3"), "patients/P08/day1/block1.cnt": ("P08", "1", "1")},
        {"P01/S1.edf": ("P01", "1", None), "S03R2.cnt": ("S03", "1", "2")},
        {"kx/a.edf": ("kx", "1", None), "kx/b.edf": ("kx", "1", None)},
        {"kx_run1.edf": ("kx", "1", "1"), "kx_run2.edf": ("kx", "1", "2"), "mt_raw.fif": ("mt", "1", None)},
        {"study/kx/a.edf": ("kx", "1", None), "study/mt/a.edf": ("mt", "1", None)},
        {"eeg/kx.edf": ("kx", "1", None), "eeg/mt.edf": ("mt", "1", None)},
        {"session1/kx.edf": ("kx", "1", None), "session2/kx.edf": ("kx", "2", None)},
        {
            "007/2021-03-14/a.cnt": ("007", "1", None),
            "007/2021-04-02/a.cnt": ("007", "2", None),
            "008/a.cnt": ("008", "1", None),
        },
        {"run1.edf": ("lab", "1", "1")},
    ],
)
def test_subjects_sessions_and_runs_from_paths(expected):
    found = recognise([PurePosixPath(path) for path in expected], PurePosixPath("/data/lab"))
    assert [(each["subject"], each["session"], each.get("run")) for each in found] == list(expected.values())


def test_channel_names_and_roles():
    spellings = {"Fc5.": "FC5", "EEG Fp1-REF": "Fp1", "FP1": "Fp1", "T3": "T7", "EEG:Cz": "Cz", "fcc3H": "FCC3h"}
    spellings |= {name: name for name in ("EEG 001", "Fp1-F7", "E12")}
    assert {name: standard_name(name) for name in spellings} == spellings
    roles = dict.fromkeys(["HEO", "VEOG", "EOG-left"], "eye") | dict.fromkeys(
        ["Trigger", "STI 014", "Status"], "trigger"
    )
    roles |= dict.fromkeys(["EKG", "EMG", "M1", "m2", "CB1", "EEG A1-REF", "LEFT_EAR", "Label"], "other")
    roles |= dict.fromkeys(["Cz", "EEG 001", "Fp1-F7", "C3'"], "scalp")
    assert channel_roles(list(roles), ["eeg"] * len(roles)) == list(roles.values())
    assert channel_roles(["A1", "A2", "A3"], ["eeg"] * 3) == ["scalp"] * 3


@pytest.mark.parametrize(
    ("electrodes", "others"),
    [
        ("C3 Cz C4", "Force Button1 Button2 X1 Ch4"),
        ("AF3 F7", "CQ_AF3 CQ_F7 RAW_CQ INTERPOLATED EEG.Counter"),
        ("E1 E2 E3 Cz", "Joystick"),
        ("Ch1 Ch2 Ch3", "Grip"),
        ("1L 1R 2LA 0Z", "Speed"),
        ("front middle back 4", "ECG"),
    ],
)
def test_an_unknown_name_is_scalp_only_among_its_like(electrodes, others):
    names = electrodes.split() + others.split()
    roles = channel_roles(names, ["eeg"] * len(names))
    assert [name for name, role in zip(names, roles, strict=True) if role == "scalp"] == electrodes.split()


def test_biosemis_lettered_caps_have_no_10_20_sites():
    names = mark_lettered_cap([f"{bank}{number}" for bank in "ABCDEFGH" for number in range(1, 33)])
    assert channel_roles(names, ["eeg"] * 256) == ["scalp"] * 256
    assert known_positions([standard_name(name) for name in names])[0] == []
    assert not any(map(mirrored, names))
    assert channel_key(names[66]) == channel_key("c3")
    assert mark_lettered_cap(["A1", "A2", "C3", "C4", "F10"]) == ["A1", "A2", "C3", "C4", "F10"]


def test_every_site_is_parsed_and_mirrors_its_position():
    sites = {name: at for name, at in positions().items() if name not in ("NAS", "LPA", "RPA")}
    assert len(sites) > 300
    for name, (x, y) in sites.items():
        assert standard_name(name.upper()) == name
        assert sites[mirrored(name)] == pytest.approx([-x, y], abs=1e-3)


def test_markers_that_are_the_same_to_a_user():
    assert {marker_key(name) for name in ("S  1", "Stimulus/S  1", "1", "01", "1.0", " s1 ")} == {"1"}
    assert len({marker_key(name) for name in ("1", "10", "Response/R  1", "T1", "1.5")}) == 5
    assert {marker_key(name) for name in ("left", "Left.", '"left"', "left ;")} == {"left"}
    assert marker_key("OVTK_GDF_Left") == "769"
    assert marker_key("OVTK_StimulationId_Label_0A") == "33034"


def test_order_and_matching():
    assert sorted(["S10", "S2", "s1"], key=natural_key) == ["s1", "S2", "S10"]
    assert matching("7", ["sub-007", "sub-017", "sub-070"]) == ["sub-007"]
    assert matching("7", ["7", "007"]) == ["7"]


@pytest.mark.parametrize(
    ("root", "path", "expected"),
    [
        ("/data/VP07/Day 2", "x.cnt", ("VP07", "2")),
        ("/data/VP07/2021-03-14/eeg", "x.cnt", ("VP07", "1")),
        ("/data/VP07", "Day 2/x.cnt", ("VP07", "2")),
        ("/home/p1/study/day2", "kx.cnt", ("kx", "1")),
    ],
)
def test_a_folder_inside_a_subjects_is_still_that_subjects(root, path, expected):
    (found,) = recognise([PurePosixPath(path)], PurePosixPath(root))
    assert (found["subject"], found["session"]) == expected
