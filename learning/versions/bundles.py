"""A model version in its portable form. This needs torch."""

from inference.bundle import Bundle
from inference.model_file import BundleFormat
from learning.models import ModelVersion
from learning.training.finetuning.weights import tuned_weights
from learning.versions.downloads import about
from learning.versions.predictions import load_screener


def bundle_of(version: ModelVersion) -> Bundle:
    """Build the bundle in memory. Raise `BackboneUnavailable` when weights cannot be had."""
    networks = [(recipe, tuned_weights(recipe)) for recipe in version.recipes]
    return Bundle.of(networks, load_screener(version), about(version))


def file_of(bundle: Bundle, format: BundleFormat) -> bytes:
    """Raise `Refusal` if the format cannot hold its networks."""
    if format == BundleFormat.SAFETENSORS:
        return bundle.to_bytes()
    from inference.onnx_export import to_onnx  # A screening worker starts sooner without ONNX.

    return to_onnx(bundle)
