"""Pictures that screening must never clear."""

import numpy as np
from PIL import Image, ImageFilter, ImageOps
from sklearn.datasets import load_sample_images

SIZE = (640, 640)


def strangers():
    """By kind, pictures of no retina. The everyday ones are scikit-learn's two, cut and turned."""
    rng = np.random.default_rng(0)
    shape = (*SIZE, 3)
    noise = [rng.integers(0, 256, shape), rng.normal((150, 70, 30), 30, shape).clip(0, 255)]
    everyday = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    return {
        "black": [Image.new("RGB", SIZE, (level,) * 3) for level in (0, 8)],
        "white": [Image.new("RGB", SIZE, (level,) * 3) for level in (255, 235)],
        "noise": [Image.fromarray(pixels.astype(np.uint8)) for pixels in noise],
        "everyday": [
            variant
            for each in everyday
            for variant in (each, each.rotate(180), ImageOps.fit(each, SIZE), _in_a_circle(each))
        ],
    }


def blurred(image, share=0.02):
    """By a Gaussian whose deviation is this share of the shorter side. At 2% no vessel is left."""
    return image.filter(ImageFilter.GaussianBlur(share * min(image.size)))


def _in_a_circle(image):
    """Framed as a fundus camera would."""
    inside = np.hypot(*(np.indices(SIZE) - SIZE[0] / 2)) < 0.48 * SIZE[0]
    return Image.fromarray(np.asarray(ImageOps.fit(image, SIZE)) * inside[..., None])
