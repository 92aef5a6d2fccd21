import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import mmseg_volumetric
from mmseg_volumetric.cli import COMMANDS, main
from mmseg_volumetric.cli.table_options import SCALE_NAMES
from mmseg_volumetric.sizes import SCALES


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "masks").mkdir()
    Image.fromarray(np.array([[0, 0, 0, 255]], np.uint8)).save("masks/000032.png")
    (tmp_path / "typed.csv").write_text("image,forêt\n32,25%\n33,yes\n", encoding="utf-8")


def test_simulate_then_check(capsys):
    simulate = ["simulate", "masks", "--classes", "background,cat", "-o", "sizes.csv"]
    assert main(simulate) == 2
    assert "--value-map 255=1" in capsys.readouterr().err
    simulate += ["--value-map", "255=1"]
    assert main(simulate) == 0
    assert main(simulate) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert main(["check", "sizes.csv", "--images", "masks", "--json"]) == 0
    table = json.loads(capsys.readouterr().out)
    assert (table["lower"], table["upper"]) == ([[0.65, 0.15]], [[1, 0.25]])


def test_check_says_how_it_read_the_table(capsys):
    assert main(["check", "typed.csv", "--background", "soil"]) == 0
    assert "Classes: soil, forêt\nUnit: percent\nRemainder: soil" in capsys.readouterr().out


def test_bad_input_is_one_line_and_status_2(capsys):
    assert main(["check", "typed.csv", "--images", "masks"]) == 2
    output = capsys.readouterr()
    assert output.err.startswith("error: typed.csv, row 3: no image for '33'")
    assert output.err.count("\n") == 1 and not output.out


@pytest.mark.parametrize("arguments", [["--help"], ["check", "typed.csv"]])
def test_torch_is_not_imported_and_an_ascii_console_will_do(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "mmseg_volumetric", *arguments]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    log = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    modules = {line.rpartition("|")[2].strip() for line in log.stderr.splitlines()}
    assert "mmseg_volumetric.cli" in modules
    assert not modules & {"torch", "mmengine", "mmseg", "cv2"}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_is_a_function(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert command in capsys.readouterr().out
    # One name is a keyword, and the other a subpackage.
    renamed = {"import": "import_labels", "annotate": "annotate_images"}
    assert renamed.get(command, command) in dir(mmseg_volumetric)


def test_help_names_every_scale():
    assert set(SCALES) <= set(SCALE_NAMES.split(", "))


def test_value_maps_and_palettes_are_read_as_typed_but_not_with_repeats(capsys):
    simulate = ["simulate", "masks", "--classes", "soil,cat", "-o", "sizes.csv", "--overwrite"]
    for option in ("--value-map=0 : 0; 255 = 1,", "--palette=#000000 #FFFFFF"):
        assert main([*simulate, option]) == 0
        assert mmseg_volumetric.read_table("sizes.csv").upper.tolist() == [[1, 0.25]]
    for option, cause in (("--value-map=9=0,9=1", "twice"), ("--palette=00ff00,00FF00", "same")):
        with pytest.raises(SystemExit):
            main([*simulate, option])
        assert cause in capsys.readouterr().err
