import functools

from tests.python.training.uses import inner

CELLS = (
    *(
        f"{name}(0.2, 0.7, 3, {is_stair})"
        for name in ("ExponentialDecayLR", "NaturalExpDecayLR", "InverseDecayLR")
        for is_stair in (False, True)
    ),
    "CosineDecayLR(0.01, 0.2, 5)",
    "PolynomialDecayLR(0.2, 0.01, 4, 0.5)",
    "PolynomialDecayLR(0.2, 0.01, 3, 2.0, True)",
    "WarmUpLR(0.2, 4)",
)
LISTS = (
    *(
        f"{name}_decay_lr(0.2, 0.7, 15, 2, 3, {is_stair})"
        for name in ("exponential", "natural_exp", "inverse")
        for is_stair in (False, True)
    ),
    "piecewise_constant_lr([2, 5, 5, 6], [0.1, 0.2, 0.3, 0.4])",
    "cosine_decay_lr(0.01, 0.2, 15, 2, 5)",
    "polynomial_decay_lr(0.2, 0.01, 15, 2, 4, 0.5)",
    "polynomial_decay_lr(0.2, 0.01, 15, 2, 3, 2.0, True)",
    "warmup_lr(0.2, 15, 2, 4)",
)
SCHEDULERS = (
    "StepLR(o, 3, 0.5)",
    "ExponentialLR(o, 0.8)",
    "MultiStepLR(o, [2, 5, 5], 0.5)",
    "ConstantLR(o, 0.25, 3)",
    "LinearLR(o, 0.2, 0.8, 4)",
    "LinearLR(o, 1.0, 0.0, 4)",
    "PolynomialLR(o, 6, 2.0)",
    "LambdaLR(o, [lambda e: 0.9**e, lambda e: 1 / (e + 1)])",
    "MultiplicativeLR(o, lambda e: 0.9 if e < 4 else 0.5)",
    "CosineAnnealingLR(o, 4, 0.01)",
    "CosineAnnealingWarmRestarts(o, 3, 1, 0.01)",
    "CosineAnnealingWarmRestarts(o, 2, 2)",
    "CyclicLR(o, 0.01, [0.1, 0.3], 2, 3, 'triangular2')",
    "CyclicLR(o, 0.01, 0.1, 2, mode='exp_range', gamma=0.9)",
    "SequentialLR(o, [LinearLR(o, 0.1, 1.0, 3), CosineAnnealingLR(o, 6)], [3])",
    "StepLR(o, 3, 0.5), LinearLR(o, 0.2, 1.0, 4)",
)
PLATEAUS = (
    "ReduceLROnPlateau(o, 'min', 0.5, 1, 0.1, cooldown=1, min_lr=0.03)",
    "ReduceLROnPlateau(o, 'max', 0.5, 0, 0.5, 'abs')",
)
VALUES = [5.0, 4.0, 3.9, 3.8, 3.9, 6.0, 6.2, 2.0, 2.0, 2.0, 2.0]


def rates_of_cell(code, ms):
    schedule = eval(code, vars(ms.nn).copy())
    return [schedule(ms.Tensor([step], ms.int32)) for step in range(8)]


def listed_rates(code, ms):
    return eval(code, vars(ms.nn).copy())


def scheduled_rates(code, arguments, ms):
    optim = inner(ms, "experimental.optim")
    first, second = (ms.Parameter(ms.Tensor([1.0]), name) for name in "ab")
    optimizer = optim.SGD([{"params": [first]}, {"params": [second], "lr": 0.5}], 0.1)
    schedulers, rates = eval(f"[{code}]", {**vars(optim.lr_scheduler), "o": optimizer}), []
    for given in arguments:
        rates.append([float(rate) for rate in schedulers[0].get_last_lr()])
        for scheduler in schedulers:
            scheduler.step(*given)
    return rates, [float(group["lr"]) for group in optimizer.param_groups], float(schedulers[0].last_epoch)


USES = {
    **{code: functools.partial(rates_of_cell, code) for code in CELLS},
    **{code: functools.partial(listed_rates, code) for code in LISTS},
    **{code: functools.partial(scheduled_rates, code, [()] * 11) for code in SCHEDULERS},
    **{code: functools.partial(scheduled_rates, code, [(x,) for x in VALUES]) for code in PLATEAUS},
    **{
        f"jumps of {code}": functools.partial(scheduled_rates, code, [(7,), (2,), (), (), (0,)])
        for code in (*SCHEDULERS[:2], *SCHEDULERS[3:5], SCHEDULERS[6], *SCHEDULERS[9:11])
    },
}
