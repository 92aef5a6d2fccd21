import pytest
import torch
from mmengine.logging import MessageHub
from mmengine.structures import BaseDataElement, PixelData
from safetensors.torch import save_file

from mmseg_volumetric import InputError
from mmseg_volumetric.models import class_logits
from mmseg_volumetric.models.losses import QuadraticVolumeLoss, SizeLoss


def build(config, **changes):
    from mmseg.registry import MODELS

    torch.manual_seed(0)
    model = MODELS.build({**config, **changes})
    model.eval()
    return model


def sample(sizes=None, mask=False):
    from mmseg.structures import SegDataSample

    result = SegDataSample()
    if sizes:
        sizes = torch.tensor(sizes)
        result.gt_sizes = BaseDataElement(lower=sizes, upper=sizes, target=sizes, present=sizes > 0)
    if mask:
        result.gt_sem_seg = PixelData(data=torch.arange(256).view(1, 16, 16) % 3)
    return result


def losses_of(model, samples, shapes=None):
    shapes = shapes or [(16, 16)] * len(samples)
    images = [torch.arange(3 * h * w).view(3, h, w) * 37 % 256 for h, w in shapes]
    return model.loss(**model.data_preprocessor(dict(inputs=images, data_samples=samples), True))


class Spy(SizeLoss):
    default_name = "loss_spy"

    def compute(self, prediction, labels):
        self.seen, self.autocast = prediction, torch.is_autocast_enabled("cpu")
        return prediction.shares.sum()


@pytest.mark.parametrize(
    "kind", ["QuadraticVolumeLoss", "OutsideQuadraticVolumeLoss", "NegativeLoss", "TagLoss"]
)
def test_each_loss_sends_gradient_to_both_heads_and_the_backbone(tiny_model, kind):
    model = build(tiny_model, size_losses=[dict(type=kind)])
    model.parse_losses(losses_of(model, [sample([0.9, 0.1, 0.0])]))[0].backward()
    for layer in (model.decode_head.conv_seg, model.auxiliary_head.conv_seg, model.backbone.conv1):
        assert layer.weight.grad.any()


def test_weights_scale_the_losses_and_equal_names_add_up(tiny_model):
    qvl = dict(type="QuadraticVolumeLoss")
    heads = [tiny_model["auxiliary_head"]] * 2
    plain = build(tiny_model, size_losses=[qvl], auxiliary_head=heads, auxiliary_weight=1)
    scaled = build(tiny_model, size_losses=[qvl, dict(qvl, loss_weight=2)], auxiliary_head=heads)
    one, other = (losses_of(model, [sample([0.9, 0.1, 0.0])]) for model in (plain, scaled))
    assert list(one) == ["decode.loss_qvl", "aux_0.loss_qvl", "aux_1.loss_qvl"]
    assert [(other[key] / one[key]).item() for key in one] == pytest.approx([3, 1.2, 1.2])


def test_masks_alone_give_the_stock_model_and_its_losses(tiny_model):
    ours = build(tiny_model)
    del tiny_model["size_losses"]
    stock = build(tiny_model, type="EncoderDecoder")
    stock.load_state_dict(ours.state_dict(), strict=True)
    actual, expected = (losses_of(model, [sample(mask=True)]) for model in (ours, stock))
    torch.testing.assert_close({key: actual[key] for key in expected}, expected)
    assert actual["decode.loss_qvl"] == 0


def test_a_mixed_batch_is_the_mean_of_its_images(tiny_model):
    model = build(tiny_model)
    kinds = [dict(mask=True), dict(sizes=[0.5, 0.5, 0.0]), dict(sizes=[0.3, 0.3, 0.4], mask=True)]
    together, _ = model.parse_losses(losses_of(model, [sample(**kind) for kind in kinds]))
    apart = [model.parse_losses(losses_of(model, [sample(**kind)]))[0] for kind in kinds]
    torch.testing.assert_close(together, sum(apart) / 3)


def test_losses_get_float32_logits_without_padding_and_the_progress(tiny_model):
    MessageHub.get_instance("progress").update_info_dict(dict(iter=30, max_iters=120))
    model = build(tiny_model, size_losses=[dict(type=Spy)])
    with torch.autocast("cpu"):
        losses_of(model, [sample([1.0, 0, 0]), sample([1.0, 0, 0])], [(32, 32), (10, 20)])
    spy = model.supervision.losses[0]
    assert spy.seen.logits.shape == (2, 3, 8, 8) and spy.seen.logits.dtype == torch.float32
    assert spy.seen.area.sum((1, 2, 3)).tolist() == [64, 10 * 20 / 16]
    assert spy.seen.images.shape == (2, 3, 32, 32) and spy.seen.features.shape == (2, 8, 8, 8)
    assert spy.seen.progress == 0.25 and not spy.autocast


def test_a_non_finite_loss_stops_training(tiny_model):
    model = build(tiny_model)
    model.auxiliary_head.conv_seg.bias.data[0] = torch.nan
    with pytest.raises(InputError, match=r"not finite.*aux\.loss_qvl"):
        model.parse_losses(losses_of(model, [sample([1.0, 0, 0])]))


def test_a_head_with_several_outputs_needs_a_hook(tiny_model):
    from mmseg.models import FCNHead

    class PairHead(FCNHead):
        def forward(self, features):
            return super().forward(features), None

    model = build(tiny_model, decode_head=dict(tiny_model["decode_head"], type=PairHead))
    with pytest.raises(InputError, match=r"register\(PairHead\)"):
        losses_of(model, [sample([1.0, 0, 0])])
    class_logits.register(PairHead, lambda head, features: head(features)[0])
    assert losses_of(model, [sample([1.0, 0, 0])])["decode.loss_qvl"] > 0


def test_misconfigured_losses_are_refused(tiny_model):
    with pytest.raises(InputError, match="loss_decode"):
        build(tiny_model, size_losses=[dict(type="DiceLoss")])
    with pytest.raises(InputError, match="must contain 'loss'"):
        QuadraticVolumeLoss(loss_name="qvl")
    with pytest.raises(InputError, match="upper or midpoint"):
        QuadraticVolumeLoss(target="middle")
    with pytest.raises(InputError, match="PackSizeInputs"):
        losses_of(build(tiny_model), [sample()])


def test_pretrained_weights_come_from_a_folder(tiny_model, tmp_path):
    init_cfg = dict(type="Pretrained", checkpoint=f"hf://{tmp_path}")
    backbone = build(tiny_model["backbone"], init_cfg=init_cfg)
    with pytest.raises(InputError, match=r"Cannot get model\.safetensors"):
        backbone.init_weights()
    weights = {key: torch.full_like(value, 2) for key, value in backbone.state_dict().items()}
    save_file(weights, tmp_path / "model.safetensors")
    backbone = build(tiny_model["backbone"], init_cfg=init_cfg)
    backbone.init_weights()
    torch.testing.assert_close(dict(backbone.state_dict()), weights)
