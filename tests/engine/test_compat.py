import pickle
import sys
from importlib.metadata import distributions
from pathlib import Path

import mmcv
import pytest
import torch
from mmengine import Config
from mmengine.utils.dl_utils import mmcv_full_available

from mmseg_volumetric import InputError, compat


@pytest.mark.skipif(any(Path(mmcv.__file__).parent.glob("_ext*")), reason="compiled MMCV")
def test_a_compiled_operator_says_what_to_install():
    from mmcv.ops import nms

    with pytest.raises(InputError, match=r"operator nms.*mmcv>=2\.0\.0rc4,<=2\.2\.0"):
        nms(torch.rand(2, 4), torch.rand(2), 0.5)


@pytest.mark.skipif(not any(distributions(name="mmsegmentation")), reason="a fork has no limit")
def test_the_last_mmcv_is_accepted_and_others_get_the_range(monkeypatch):
    monkeypatch.delitem(sys.modules, "mmseg")
    monkeypatch.setattr(mmcv, "__version__", "1.7.2")
    with pytest.raises(InputError, match=r"MMCV 1\.7\.2.*mmcv>=2\.0\.0rc4,<=2\.2\.0"):
        compat._import_mmseg()
    monkeypatch.setattr(mmcv, "__version__", "2.2.0")
    compat._import_mmseg()
    assert "mmseg" in sys.modules and mmcv.__version__ == "2.2.0"


@pytest.mark.skipif(not any(distributions(name="mmcv-lite")), reason="compiled MMCV, or a fork")
def test_the_stand_in_does_not_pass_for_a_compiled_mmcv():
    assert not mmcv_full_available()


def test_mmseg_config_bases_load(tmp_path):
    path = tmp_path / "child.py"
    path.write_text("_base_ = 'mmseg::pspnet/pspnet_r50-d8_4xb2-40k_cityscapes-512x1024.py'")
    assert Config.fromfile(path).model.decode_head.type == "PSPHead"


class Attribute:
    def __reduce__(self):
        return getattr, ("text", "upper")


def test_checkpoints_still_cannot_reach_other_objects(tmp_path):
    torch.save(Attribute(), tmp_path / "attribute.pth")
    with pytest.raises(InputError, match="unsafe to load"):
        torch.load(tmp_path / "attribute.pth")
    torch.save(print, tmp_path / "function.pth")
    with pytest.raises(pickle.UnpicklingError):
        torch.load(tmp_path / "function.pth")
