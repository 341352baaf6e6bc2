import contextlib
import functools
import importlib.util
import sys
import tempfile
from pathlib import Path

from tests.python.training.uses import drawn

OVERFLOWS = [False, False, False, True, True, True, True, False, False, False, True, False]


def dynamic_scaler(ms):
    scaler, values, results = ms.amp.DynamicLossScaler(4, 2, 2), (ms.Tensor([1.0, 3.0]), ms.Tensor(2.0)), []
    for overflow in OVERFLOWS:
        finite = ms.amp.all_finite((ms.Tensor([1.0]), ms.Tensor([2.0, float("inf") if overflow else 3.0])))
        scaler.adjust(finite)
        results.append((finite, scaler.scale(values), scaler.unscale(values[0]), int(scaler.counter)))
    return results


def static_scaler(ms):
    scaler = ms.amp.StaticLossScaler(8)
    scaler.adjust(ms.Tensor(False))
    return scaler.scale(ms.Tensor([1.5], ms.float16)), scaler.unscale((ms.Tensor([1.5]),))


def update_cell(ms):
    cell, scale, scales = ms.nn.DynamicLossScaleUpdateCell(4.0, 2, 2), ms.Parameter(ms.Tensor(4.0), "scale"), []
    for overflow in OVERFLOWS:
        scales.append((bool(cell(scale, ms.Tensor(overflow))), float(scale)))
    return scales, {x.name: int(x) for x in cell.get_parameters()}


def manager(ms):
    manager = ms.amp.DynamicLossScaleManager(4, 2, 2)
    return [manager.update_loss_scale(overflow) or float(manager.get_loss_scale()) for overflow in OVERFLOWS]


NETWORK = """
from {framework} import Tensor, nn, ops


class Network(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(1, 1, Tensor([[1.0]]), has_bias=False)
        self.norm = nn.BatchNorm1d(1, 1e-12, gamma_init=Tensor([1.0004]))
        self.product = ops.MatMul()
        self.relu = nn.ReLU()

    def construct(self, x):
        return self.dense(x), self.norm(self.dense(x)), self.product(x, x), self.relu(x), x + 1
"""


@contextlib.contextmanager
def network(ms):
    """For a white list MindSpore rewrites the source of a module's class, and leaves that in the working folder."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        path = Path(folder, "rounded_network.py")
        path.write_text(NETWORK.format(framework=ms.__name__))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        yield module.Network()
        del sys.modules[path.stem]


def rounding(code, ms):
    """Each result has one element and few operations, so it shows exactly what is rounded."""
    with network(ms) as original:
        net = eval(code, {"amp": ms.amp, "nn": ms.nn, "net": original})
        return [net(ms.Tensor([[x]])) for x in (1.0004, 1.7, 1.9)], [x.name for x in net.get_parameters()]


def scaled_step(ms):
    net = ms.nn.Dense(3, 2, ms.Tensor(drawn(1, 2, 3)), "zeros")
    optimizer = ms.nn.Momentum(net.trainable_params(), 0.1, 0.9, 0.1, loss_scale=64.0)
    manager = ms.amp.FixedLossScaleManager(64.0, False)
    step = ms.amp.build_train_network(net, optimizer, ms.nn.MSELoss(), loss_scale_manager=manager)
    return [step(ms.Tensor(drawn(2, 4, 3)), ms.Tensor(drawn(3, 4, 2))) for _ in range(3)], net.weight, net.training


NETWORKS = (
    *(f"amp.auto_mixed_precision(net, 'O{level}')" for level in range(4)),
    "amp.custom_mixed_precision(net, white_list=[nn.Dense])",
    "amp.custom_mixed_precision(net, black_list=[nn.Dense, nn.BatchNorm1d])",
)
USES = {
    **{use.__name__: use for use in (dynamic_scaler, static_scaler, update_cell, manager, scaled_step)},
    **{code: functools.partial(rounding, code) for code in NETWORKS},
}
