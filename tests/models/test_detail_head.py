import torch

from mmseg_volumetric.functional.filter_bank import CHANNELS
from mmseg_volumetric.models.detail import DetailHead


def test_mixing_adds_another_images_tokens_in_training_only():
    head = DetailHead(4, num_classes=3, dropout_ratio=0, mixing=0.5)
    bank, tokens = torch.zeros(2, CHANNELS, 4, 6), torch.randn(2, 4, 1, 1).expand(2, 4, 2, 3)
    trained = head([bank, tokens])
    head.eval()
    torch.testing.assert_close(trained, head([bank, tokens + 0.5 * tokens.flip(0)]))
    assert not torch.allclose(trained, head([bank, tokens]))
