"""One thread's processor time for each network, in Retiloop, ONNX Runtime and OpenVINO.

`pip install onnx onnxruntime openvino` adds the other engines. Those that are missing are skipped.
"""

import logging
import os
import statistics
import tempfile
import time
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from imaging.render import render
from inference.encoders.embedder import Embedder, cpu_precision
from inference.encoders.network import network_of
from inference.encoders.recipe import INT8_RESNET, Recipe

# Both engines report to their makers from the moment that they are imported, unless told not to.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}


def timed(function, *arguments):
    began = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - began


def in_retiloop(recipe, precision=None):
    embedder = Embedder(recipe, precision=precision)
    return lambda pixels: embedder.embed_rendered(list(pixels))


def in_onnxruntime(file):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return lambda pixels: session.run(None, {"pixels": pixels})[0]


def in_openvino(file, precision="f32"):
    import openvino

    options = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    model = openvino.Core().compile_model(
        file, "CPU", options | {"INFERENCE_PRECISION_HINT": precision}
    )
    return lambda pixels: model(pixels)[0]


ENGINES = {"onnxruntime": in_onnxruntime, "openvino": in_openvino}


@torch.no_grad()
def export(recipe, pixels, file):
    """By tracing. The newer exporter needs another package."""
    with warnings.catch_warnings(action="ignore"):
        inputs = (torch.from_numpy(pixels),)
        torch.onnx.export(network_of(recipe), inputs, file, input_names=["pixels"], dynamo=False)
    return file


def quantise(recipe, pictures, file):
    """As ONNX Runtime advises: a transformer dynamically, and a ResNet by calibration."""
    from onnxruntime import quantization

    output = file.with_suffix(".int8.onnx")
    options = {"per_channel": True, "reduce_range": True}
    logging.disable(logging.WARNING)
    if recipe.keeps_patches:
        quantization.quantize_dynamic(file, output, op_types_to_quantize=["MatMul"], **options)
    else:
        reader = SimpleNamespace(get_next=partial(next, ({"pixels": p} for p in pictures), None))
        options["op_types_to_quantize"] = ["Conv", "Relu", "Add", "MaxPool"]
        options["activation_type"] = quantization.QuantType.QUInt8
        quantization.quantize_static(file, output, reader, **options)
    return output


def contenders(recipe, pictures, folder):
    """Each one's name, what loads it, and the seconds that converting the network for it took."""
    yield "Retiloop, float32", partial(in_retiloop, recipe, torch.float32), 0
    yield "Retiloop, unquantised as rounds run it", partial(in_retiloop, recipe), 0
    if not recipe.keeps_patches:
        yield "Retiloop, int8", partial(in_retiloop, INT8_RESNET), 0
    if not (engines := [name for name in ENGINES if find_spec(name) and find_spec("onnx")]):
        return
    file, seconds = timed(export, recipe, pictures[0], folder / f"{recipe.key}.onnx")
    if "openvino" in engines and cpu_precision() == torch.bfloat16:
        yield "openvino, bfloat16", partial(in_openvino, file, "bf16"), seconds
    files = {"float32": (file, seconds)}
    if "onnxruntime" in engines:
        quantised, more = timed(quantise, recipe, pictures[::2], file)
        files["int8"] = (quantised, seconds + more)
    for precision, (file, seconds) in files.items():
        for name in engines:
            yield f"{name}, {precision}", partial(ENGINES[name], file), seconds


def compare_engines(files):
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    from learning.rounds.presets import PATCHES

    torch.set_num_threads(1)
    if missing := [name for name in ("onnx", *ENGINES) if not find_spec(name)]:
        print(f"Not installed: {', '.join(missing)}")
    for recipe in Recipe(), PATCHES:
        rendered = [timed(partial(render, file, recipe.size, square=True)) for file in files]
        decoding = statistics.mean(seconds for _, seconds in rendered[1:])
        print(f"{recipe.backbone}, one thread; decoding and preparing: {1000 * decoding:.0f} ms")
        pictures, reference = [np.array(image)[None] for image, _ in rendered[::4]], None
        with tempfile.TemporaryDirectory() as folder:
            for name, load, converting in contenders(recipe, pictures, Path(folder)):
                run, loading = timed(load)
                outputs, seconds = zip(*(timed(run, each) for each in pictures), strict=True)
                outputs = np.concatenate(outputs, dtype=float)
                if recipe.keeps_patches:
                    outputs = outputs.round().clip(-127, 127)  # As they are stored.
                reference = outputs if reference is None else reference
                error = np.linalg.norm(outputs - reference) / np.linalg.norm(reference)
                print(
                    f"  {name}: {1000 * statistics.median(seconds[1:]):.0f} ms, {error:.1%} from "
                    f"float32; {converting + loading:.1f} s to convert and load",
                    flush=True,
                )
