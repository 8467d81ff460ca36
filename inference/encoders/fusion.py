"""Convolutions that add the shortcut and rectify as they write, through oneDNN on x86.

`torch.compile` makes the same calls, but needs a C++ compiler and a minute at every start.
"""

import operator

import torch
from torch import Tensor, fx, nn


def runs_on_onednn(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))


class FusedConvolution(nn.Module):
    def __init__(self, convolution: nn.Conv2d, *, rectify: bool) -> None:
        super().__init__()
        self.convolution, self.rectify = convolution, rectify
        self.packed: Tensor | None = None

    def forward(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        conv, onednn = self.convolution, torch.ops.mkldnn
        if torch.jit.is_tracing():  # For ONNX, which has none of oneDNN's operators.
            maps = conv(maps) if shortcut is None else conv(maps) + shortcut
            return maps.relu() if self.rectify else maps
        geometry = (conv.padding, conv.stride, conv.dilation, conv.groups)
        if self.packed is None:
            # oneDNN would otherwise rearrange the weights at every call.
            self.packed = onednn._reorder_convolution_weight(conv.weight, *geometry, maps.shape)
        arguments = (self.packed, conv.bias, *geometry)
        ending: tuple[object, ...] = ("relu" if self.rectify else "none", [], None)
        if shortcut is None:
            return onednn._convolution_pointwise(maps, *arguments, *ending)
        return onednn._convolution_pointwise.binary(maps, shortcut, *arguments, "add", 1.0, *ending)


def fuse_convolutions(traced: fx.GraphModule) -> None:
    """Join each of a ResNet's convolutions to any sum and ReLU that alone use its result."""
    graph, modules = traced.graph, dict(traced.named_modules())

    def calls(node: fx.Node | None, kind: type[nn.Module]) -> bool:
        return node is not None and node.op == "call_module" and type(modules[node.target]) is kind

    for node in [each for each in graph.nodes if calls(each, nn.Identity)]:
        node.replace_all_uses_with(node.args[0])
        graph.erase_node(node)

    for node in [each for each in graph.nodes if calls(each, nn.Conv2d)]:
        chain, inputs = [node], node.args
        after = _only_user(node)
        summed = after and after.target is operator.add and after.args[0] is node
        if after and summed and calls(_only_user(after), nn.ReLU):
            chain, inputs, after = [node, after], (*inputs, after.args[1]), _only_user(after)
        if after and calls(after, nn.ReLU):
            chain.append(after)
        name = f"fused_{node.name}"
        modules[name] = FusedConvolution(modules[node.target], rectify=len(chain) > 1)
        traced.add_submodule(name, modules[name])
        with graph.inserting_after(chain[-1]):
            chain[-1].replace_all_uses_with(graph.call_module(name, inputs))
        for replaced in reversed(chain):
            graph.erase_node(replaced)
    traced.recompile()


def _only_user(node: fx.Node) -> fx.Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None
