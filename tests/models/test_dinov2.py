import shutil

import pytest
import torch
from torch.nn import functional as F

from mmseg_volumetric import InputError
from mmseg_volumetric.models.detail import DINOv2, backbones
from mmseg_volumetric.models.detail.network import attention_by_heads


def test_attention_by_heads_is_plain_attention():
    query, key, value = torch.randn(3, 2, 4, 9, 8, generator=torch.Generator().manual_seed(0))
    expected = F.scaled_dot_product_attention(query, key, value).transpose(1, 2)
    assert torch.allclose(attention_by_heads(None, query, key, value)[0], expected, atol=1e-5)


def test_tokens_are_the_networks_patches_in_order(tiny_dinov2):
    from transformers import AutoModel

    images = torch.randn(1, 3, 28, 42, generator=torch.Generator().manual_seed(0))
    expected = AutoModel.from_pretrained(tiny_dinov2)(images).last_hidden_state
    backbone = DINOv2(str(tiny_dinov2))
    tokens = backbone(images)[1].float()
    assert tokens.shape == (1, 32, 2, 3) and not backbone.state_dict()
    assert torch.allclose(tokens[0, :, 1, 0], expected[0, 1 + 4 + 3], atol=0.1)


@pytest.mark.parametrize("grid", [(48, 48), (49, 50), (130, 20), (3, 900), (97, 101)])
def test_tiles_cover_the_image_once_and_are_bounded(grid):
    def one_pass(tile):
        assert tile.shape[2] * tile.shape[3] <= (14 * backbones.TILE) ** 2
        return tile[..., ::14, ::14]

    images = torch.rand(1, 1, grid[0] * 14, grid[1] * 14)
    assert torch.equal(backbones.tiled(one_pass, images), images[..., ::14, ::14])


def test_the_cache_serves_only_the_same_pixels_and_weights(tiny_dinov2, tmp_path):
    folder, cache = shutil.copytree(tiny_dinov2, tmp_path / "model"), tmp_path / "cache"
    images = torch.rand(1, 3, 28, 28)
    first = DINOv2(str(folder), cache=cache)
    tokens = first(images)[1]
    second = DINOv2(str(folder), cache=cache)
    assert torch.equal(second(images)[1], tokens) and not second._frozen

    assert not torch.equal(second(images + 1)[1], tokens)
    weights = bytearray((folder / "model.safetensors").read_bytes())
    weights[-1] ^= 1
    (folder / "model.safetensors").write_bytes(weights)
    DINOv2(str(folder), cache=cache)(images)
    assert len(list(cache.iterdir())) == 3
    with pytest.raises(InputError, match="not the ones"):
        DINOv2(str(folder), checksum=first.checksum)
