# The losses of the default recipe, for any segmentor.
model = dict(size_losses=[dict(type="SizeDivergenceLoss"), dict(type="ColourSmoothnessLoss")])
