"""What must hold for every coder."""

import itertools
import math

import pytest
import shapely
import torch

pytest.importorskip("mmrotate")

from mmrotate.structures import RotatedBoxes

from mmgauss.errors import InputError
from mmgauss.functional import Gaussian
from mmgauss.plugin.rotated.gaucho.coder import GauChoCoder
from mmgauss.plugin.rotated.grep.coder import GRepCoder
from mmgauss.plugin.rotated.lgbb.coder import LGBBCoder
from mmgauss.plugin.rotated.structure_tensor.coder import StructureTensorCoder

RANGES = {"oc": (-90, 0), "le90": (-90, 90), "le135": (-45, 135)}
POINT, HORIZONTAL, TURNED = [96.0, 56, 8], [70.0, 40, 134, 72], [90.0, 60, 50, 20, 0.6]


class TensorAndSides:
    """The angle coder as a box coder: the prior is the box, whose centre and sides FCOS has in another branch."""

    encode_size = 3

    def __init__(self, angle_version):
        self.coder = StructureTensorCoder(angle_version)

    def encode(self, priors, boxes):
        return self.coder.encode(boxes.tensor[:, 4:], boxes.tensor[:, 2:4] / 8)

    def decode(self, priors, tensors):
        return torch.cat([priors[:, :4], self.coder.decode(tensors, True, priors[:, 2:4])], 1)


CASES = {
    "gaucho-point": (GauChoCoder, POINT),
    "gaucho-horizontal": (GauChoCoder, HORIZONTAL),
    "gaucho-rotated": (lambda **k: GauChoCoder(target_stds=(0.05, 0.05, 0.1, 0.1, 0.05), **k), TURNED),
    "lgbb-horizontal": (LGBBCoder, HORIZONTAL),
    "lgbb-rotated": (lambda **k: LGBBCoder(target_means=(0.1,) * 5, **k), TURNED),
    "lgbb-bounded": (lambda **k: LGBBCoder(bounded=True, **k), "near"),
    "structure-tensor": (TensorAndSides, "own"),
    "grep": (GRepCoder, POINT[:2]),
}
every_coder = pytest.mark.parametrize("name", CASES)
every_version = pytest.mark.parametrize("version", RANGES)


def sweep(aspects, version="le90", step=2.5):
    degrees = torch.arange(-180, 180, step).tolist()
    boxes = [[100.3, 50.7, 12 * aspect, 12, math.radians(d)] for aspect, d in itertools.product(aspects, degrees)]
    return RotatedBoxes(RotatedBoxes(boxes).regularize_boxes(version))


def build(name, boxes, version="le90"):
    kind, prior = CASES[name]
    if prior == "near":  # The bounded form reaches only so far.
        priors = boxes.tensor * torch.tensor([1, 1, 1.5, 1.5, 1]) + torch.tensor([2, -1, 0, 0, 0.01])
    else:
        priors = boxes.tensor if prior == "own" else torch.tensor(prior).repeat(len(boxes), 1)
    return kind(angle_version=version), priors


def decode(coder, priors, outputs):
    boxes = coder.decode(priors, outputs)
    return getattr(boxes, "tensor", boxes)


def overlaps(first, second):
    a, b = (shapely.polygons(RotatedBoxes.rbox2corner(boxes.double()).numpy()) for boxes in (first, second))
    common = shapely.area(shapely.intersection(a, b, grid_size=1e-7))
    return common / (shapely.area(a) + shapely.area(b) - common)


@every_coder
@every_version
def test_round_trip(name, version):
    boxes = sweep([1.1, 2, 7, 30], version)
    coder, priors = build(name, boxes, version)
    decoded = decode(coder, priors, coder.encode(priors, boxes))
    assert overlaps(decoded, boxes.tensor).min() > 0.999
    low, high = RANGES[version]
    assert low - 1e-3 <= decoded[:, 4].rad2deg().min() and decoded[:, 4].rad2deg().max() <= high + 1e-3
    assert version == "oc" or (decoded[:, 2] >= decoded[:, 3]).all()


@every_coder
@every_version
def test_a_square_comes_back_as_the_same_gaussian(name, version):
    boxes = sweep([1], version)
    coder, priors = build(name, boxes, version)
    decoded = decode(coder, priors, coder.encode(priors, boxes))
    assert torch.allclose(Gaussian.from_boxes(decoded).covariance, 36 * torch.eye(2), atol=1e-3)
    assert torch.allclose(decoded[:, :2], boxes.centers)
    assert name != "structure-tensor" or overlaps(decoded, boxes.tensor).min() > 0.999


def jumps(name, aspect, version):
    """The angles at which the targets change by far more than a step of 0.05° explains."""
    boxes = sweep([aspect], version, step=0.05)
    coder, priors = build(name, boxes, version)
    if name == "lgbb-bounded":
        priors = torch.tensor([99.0, 50, 24, 24, 0]).expand_as(priors)
    targets = coder.encode(priors, boxes)
    if name == "grep":  # Its target is the Gaussian of the set, not the set.
        targets = coder.fit(targets).covariance.flatten(1)
    steps = targets.diff(dim=0).abs().amax(1) / targets.abs().max()
    return [round(-180 + 0.05 * int(index)) for index in (steps > 0.01).nonzero()]


@every_coder
@every_version
def test_targets_have_no_jump(name, version):
    assert jumps(name, 1.1, version) == jumps(name, 6, version) == []
    assert jumps(name, 1, version) == ([-135, -45, 45, 135] if name == "structure-tensor" else [])


def extremes(width):
    values = torch.tensor([0, 1e-30, -1e-30, 1, -30, 100, 1e4, -1e20, 3e38, torch.inf, -torch.inf])
    picks = values[torch.randint(len(values), (4000, width), generator=torch.Generator().manual_seed(0))]
    return torch.cat([values[:, None].expand(-1, width), picks])


@every_coder
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
def test_any_output_gives_a_finite_box_with_positive_sides(name, dtype):
    coder, priors = build(name, sweep([3]))
    outputs = extremes(coder.encode_size).to(dtype)
    boxes = decode(coder, priors[:1].expand(len(outputs), -1), outputs)
    assert boxes.isfinite().all() and (boxes[:, 2:4] > 0).all()
    assert boxes.dtype == torch.promote_types(dtype, torch.float32)


@pytest.mark.parametrize("coder", [GauChoCoder(), LGBBCoder(), LGBBCoder(bounded=True)])
@pytest.mark.parametrize("prior", [[5.0, 5, 5, 5], [5.0, 5, 0, 9, 1], [0.0, 0, 2e4, 2e4, 0]])
def test_flat_and_huge_priors_and_flat_labels(coder, prior):
    priors = torch.tensor([prior])
    boxes = decode(coder, priors.expand(4011, -1), extremes(5))
    assert boxes.isfinite().all() and (boxes[:, 2:4] > 0).all()
    assert coder.encode(priors, RotatedBoxes([[30.0, 10, 40, 0, 0]])).isfinite().all()


@every_coder
def test_no_rows_and_the_gradient_of_an_untrained_network(name):
    coder, priors = build(name, sweep([1]))
    outputs = torch.zeros(len(priors), coder.encode_size, requires_grad=True)
    assert decode(coder, priors[:0], outputs[:0]).shape == (0, 5)
    if name.startswith(("gaucho", "lgbb")):
        priors = torch.tensor([0.0, 0, 32, 32]).expand(len(priors), -1)
    decode(coder, priors, outputs).sum().backward()
    assert outputs.grad.isfinite().all()


@pytest.mark.parametrize("kind", [GauChoCoder, LGBBCoder])
def test_stock_types_and_outputs_per_class(kind):
    priors, outputs = RotatedBoxes([TURNED] * 2), torch.linspace(-0.5, 0.5, 30).view(2, 15)
    assert torch.allclose(kind().decode(priors, torch.zeros(2, 5)).tensor, priors.tensor, atol=1e-4)
    expected = torch.cat([kind().decode(priors, part).tensor for part in outputs.split(5, 1)], 1)
    assert torch.allclose(kind().decode(priors, outputs), expected)


class Decoder(torch.nn.Module):
    def __init__(self, coder):
        super().__init__()
        self.coder = coder

    def forward(self, priors, outputs):
        return decode(self.coder, priors, outputs)


@every_coder
@pytest.mark.filterwarnings("ignore")
def test_onnx_runtime_gives_the_same_boxes(name, tmp_path):
    import onnx
    import onnxruntime

    version = list(RANGES)[len(name) % 3]
    boxes = sweep([1.1, 4, 30], version, step=15)
    coder, priors = build(name, boxes, version)
    outputs = coder.encode(priors, boxes)
    path, names = str(tmp_path / "decode.onnx"), ["priors", "outputs"]
    sample = (priors[:3].clone(), outputs[:3].clone())
    axes = {key: {0: "n"} for key in names}
    torch.onnx.export(Decoder(coder).eval(), sample, path, input_names=names, dynamic_axes=axes)
    model = onnx.load(path)
    onnx.checker.check_model(model)
    assert {node.domain for node in model.graph.node} == {""} and not model.functions

    def run(priors, outputs):
        session = onnxruntime.InferenceSession(path)
        return torch.from_numpy(session.run(None, {"priors": priors.numpy(), "outputs": outputs.numpy()})[0])

    assert overlaps(run(priors, outputs), decode(coder, priors, outputs)).min() > 0.9995
    wild = run(priors[:1].repeat(4011, 1), extremes(coder.encode_size))
    assert wild.isfinite().all() and (wild[:, 2:4] > 0).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GauChoCoder(angle_version="le 90"), "did you mean 'le90'"),
        (lambda: GauChoCoder(ellipse="inscribe"), "did you mean 'inscribed'"),
        (lambda: GauChoCoder(target_stds=(0.1, 0.1, 0.2, 0.2)), "5 positive target_stds"),
        (lambda: LGBBCoder(anchor_scale=0), "anchor_scale"),
        (lambda: LGBBCoder().decode(torch.zeros(1, 2), torch.zeros(1, 5)), "4 or 5 numbers"),
        (lambda: StructureTensorCoder(gains=(0.25, 1)), "gains"),
        (lambda: StructureTensorCoder(gains=(1, 1)).encode(torch.zeros(1, 1)), "StructureTensorFCOSHead"),
        (lambda: GRepCoder(num_points=8), "square num_points"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
