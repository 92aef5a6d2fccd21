# The losses of the default recipe, for any segmentor.
model = dict(
    size_losses=[
        dict(type="SizeDivergenceLoss"),
        dict(type="ColourSmoothnessLoss", loss_weight=0.2),
        dict(type="FeatureSmoothnessLoss", loss_weight=0.1),
    ]
)
