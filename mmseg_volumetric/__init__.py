"""Train semantic segmenters from rough class sizes."""
