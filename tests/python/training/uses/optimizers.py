import functools

from tests.python.training.uses import drawn, inner, plain

SHAPES = {"dense.weight": (2, 3), "norm.gamma": (3,), "norm.beta": (3,)}
DECAY = "[{'params': p[:2], 'weight_decay': 0.3}, {'params': p[2:], 'lr': 0.05}]"
ORDERED = "[{'params': p[1:], 'lr': 0.02, 'weight_decay': 0.2}, {'params': p[:1]}, {'order_params': p}]"
SCHEDULE = "nn.ExponentialDecayLR(0.2, 0.5, 2)"
DYNAMIC = f"[{{'params': p[:1], 'lr': {SCHEDULE}}}, {{'params': p[1:], 'weight_decay': {SCHEDULE}}}]"
LISTED = "[{'params': p[:1], 'lr': [0.1, 0.2, 0.0, 0.3, 0.1, 0.2, 0.1]}, {'params': p[1:]}]"

OPTIMIZERS = (
    "nn.SGD(p, 0.1, 0.9, 0.1, 0.5, loss_scale=4.0)",
    f"nn.SGD({ORDERED}, 0.1, weight_decay=0.4)",
    "nn.Momentum(p, 0.1, 0.9, 0.5, 8.0)",
    f"nn.Momentum({DECAY}, 0.1, 0.9, 0.1, 2.0)",
    f"nn.Momentum({DYNAMIC}, 0.1, 0.9, loss_scale=2.0)",
    f"nn.Momentum({LISTED}, 0.05, 0.5)",
    f"nn.Adam(p, {SCHEDULE}, weight_decay=0.5, loss_scale=2.0)",
    f"nn.Adam(p, 0.1, weight_decay={SCHEDULE}, loss_scale=2.0)",
    "nn.AdamWeightDecay(p, 0.05, weight_decay=0.5)",
    f"nn.AdamWeightDecay({DYNAMIC}, 0.05, weight_decay=0.1)",
    "nn.AdaMax(p, 0.1, 0.8, 0.7, 1e-2, 0.2, 2.0)",
    "nn.Adagrad(p, 0.2, 0.1, loss_scale=2.0, weight_decay=0.3)",
    "nn.ProximalAdagrad(p, 0.2, 0.3, 0.4, 0.2, weight_decay=0.1)",
    "nn.FTRL(p, 0.2, 0.5, l2=0.1, weight_decay=0.2)",
    "nn.FTRL(p, 0.2, 0.5, -0.7)",
    f"nn.Adadelta({DECAY}, 0.7, 0.8, 1e-2)",
    "nn.RMSProp(p, 0.1, 0.8, 0.5, 1e-1, weight_decay=0.2)",
    "nn.RMSProp(p, 0.1, 0.8, 0.5, 1e-1, centered=True)",
    "nn.Rprop(p, 0.1, step_sizes=(0.04, 0.13), weight_decay=0.1)",
    "nn.ASGD(p, 0.1, 0.2, 0.5, 2.0, 0.1)",
    "optim.SGD(p, 0.1, 0.9, 0.2, 0.3, maximize=True)",
    f"optim.SGD({DECAY}, 0.1, 0.9, nesterov=True)",
    f"optim.Adam({DECAY}, 0.1, (0.8, 0.7), 1e-2)",
    "optim.AdamW(p, 0.1, (0.8, 0.5), 1e-2, 0.3, True, maximize=True)",
    f"optim.AdamW({DECAY}, 0.1)",
    "optim.Adamax(p, 0.1, (0.8, 0.7), 1e-2, 0.2)",
    "optim.NAdam(p, 0.1, (0.8, 0.7), 1e-2, 0.2, 0.5)",
    "optim.RAdam(p, 0.1, (0.8, 0.9), 1e-2, 0.2)",
    "optim.Adagrad(p, 0.1, 0.3, 0.2, 0.1, 1e-1)",
    "optim.Adadelta(p, 0.7, 0.8, 1e-2, 0.2)",
    "optim.RMSprop(p, 0.1, 0.8, 1e-2, 0.2, 0.5, True)",
    "optim.RMSprop(p)",
)


def parameters(ms):
    return [ms.Parameter(ms.Tensor(drawn(i, *shape)), name) for i, (name, shape) in enumerate(SHAPES.items())]


def stepped(ms, optimizer, count=7):
    for step in range(count):
        optimizer(tuple(ms.Tensor(drawn(10 * step + i + 5, *x.shape)) for i, x in enumerate(optimizer.parameters)))
    return plain({x.name: x for x in optimizer.get_parameters()})


def built(code, ms):
    return eval(code, {"nn": ms.nn, "optim": inner(ms, "experimental.optim"), "p": parameters(ms)})


def state_after_steps(code, ms):
    return stepped(ms, built(code, ms))


def settings(code, ms):
    optimizer = built(code, ms)
    stepped(ms, optimizer, 1)
    flags = "is_group is_group_lr dynamic_lr dynamic_weight_decay decay_flags exec_weight_decay need_scale optim_filter"
    decays = optimizer.get_weight_decay()
    rates = optimizer.get_lr_parameter(list(optimizer.parameters))
    return (
        {name: getattr(optimizer, name) for name in flags.split()},
        optimizer.get_lr(),
        [float(x) for x in (decays if optimizer.is_group else [decays])],
        [getattr(rate, "name", type(rate).__name__) for rate in rates],
    )


def a_subclass(ms):
    ops, register = ms.ops, inner(ms, "nn.optim.optimizer").opt_init_args_register

    def descend(rate, decay, x, g, decays):
        return ops.assign_sub(x, rate * (ops.sign(g) + (decay * x if decays else 0)))

    class SignDescent(ms.nn.Optimizer):
        @register
        def __init__(self, params, learning_rate, weight_decay=0.25):
            super().__init__(learning_rate, params, weight_decay)

        def construct(self, gradients):
            each = ops.partial(descend, self.get_lr(), self.get_weight_decay())
            self.assignadd(self.global_step, self.global_step_increase_tensor)
            return self.hyper_map(each, self.parameters, gradients, self.decay_flags)

    optimizer = SignDescent(parameters(ms), [0.1, 0.3])
    return stepped(ms, optimizer, 2), dict(optimizer.init_args), optimizer.init_learning_rate


def changed_groups(ms):
    optimizer = built(f"optim.SGD({DECAY}, 0.1, 0.9)", ms)
    stepped(ms, optimizer, 1)
    optimizer.param_groups[0]["lr"] = 0.5
    optimizer.param_groups[1].update(momentum=0.2, weight_decay=0.4)
    return stepped(ms, optimizer, 2)


def clipping(ms):
    tensors = [ms.Tensor(drawn(1, 2, 3)), ms.Tensor(drawn(2, 4))]
    clip = ms.ops.clip_by_norm
    return [clip(tensors, 0.5), clip(tensors, 9.0), clip(tensors, 0.5, float("inf")), clip(tensors[0], 0.5, 4.0)]


def parts_of_a_batch(ms):
    net = ms.nn.Dense(3, 2, ms.Tensor(drawn(1, 2, 3)), "zeros")
    losses = ms.nn.GradAccumulationCell(ms.nn.WithLossCell(net, ms.nn.MSELoss()), 3)
    return ms.value_and_grad(losses, None, net.trainable_params())(ms.Tensor(drawn(2, 6, 3)), ms.Tensor(drawn(3, 6, 2)))


USES = {
    **{code: functools.partial(state_after_steps, code) for code in OPTIMIZERS},
    **{f"settings of {code}": functools.partial(settings, code) for code in OPTIMIZERS[1:8]},
    **{use.__name__: use for use in (a_subclass, changed_groups, clipping, parts_of_a_batch)},
}
