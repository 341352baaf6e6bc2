import contextlib
import functools
import io
import os
import re
import tempfile

from tests.python.training.uses import drawn, plain

EVENTS = ("begin", "epoch_begin", "step_begin", "step_end", "epoch_end", "end")
STATE = ("mode", "cur_epoch_num", "cur_step_num", "batch_num", "epoch_num", "metrics", "eval_results")


def data(ms, seed=1, rows=10):
    columns = drawn(seed, rows, 4), drawn(seed + 1, rows, 3).argmax(1).astype("int32")
    return ms.dataset.NumpySlicesDataset(columns, ["x", "y"], shuffle=False).batch(4)


def model_of(ms, rate=0.5):
    nn = ms.nn
    net = nn.SequentialCell(nn.Dense(4, 3, ms.Tensor(drawn(0, 3, 4)), has_bias=False), nn.BatchNorm1d(3))
    optimizer = nn.Momentum(net.trainable_params(), rate, 0.9)
    return ms.Model(net, nn.CrossEntropyLoss(), optimizer, {"accuracy", "loss"})


def weights(model):
    return plain({x.name: x for x in model.train_network.get_parameters()})


def logger(ms, log, stops_at=None):
    def note(event, run_context):
        state = run_context.original_args()
        log.append((event, plain({name: state.get(name) for name in STATE})))
        if event == "on_train_step_end" and state.cur_step_num == stops_at:
            run_context.request_stop()

    events = (f"on_{mode}_{event}" for mode in ("train", "eval") for event in EVENTS)
    return type("Logger", (ms.Callback,), {event: staticmethod(functools.partial(note, event)) for event in events})()


def fit_and_its_events(ms):
    model, log, history = model_of(ms), [], ms.train.History()
    model.fit(4, data(ms), data(ms, 5, 6), 2, [logger(ms, log), history], initial_epoch=1)
    return log, history.epoch, history.history, weights(model)


def a_stop_then_eval_and_predict(ms):
    model, log = model_of(ms), []
    model.train(3, data(ms), logger(ms, log, stops_at=5))
    prediction = model.predict(ms.Tensor(drawn(9, 2, 4)))
    return model.eval(data(ms, 5), logger(ms, log)), log, prediction, weights(model)


def evaluating_within_a_callback(ms):
    model, results = model_of(ms), []
    evaluate = ms.train.LambdaCallback(on_train_step_end=lambda _: results.append(model.eval(data(ms, 5))))
    model.train(1, data(ms), evaluate)
    return results, weights(model)


def networks_of_ones_own(ms):
    nn = ms.nn
    net, loss = nn.Dense(4, 3, ms.Tensor(drawn(0, 3, 4)), "zeros"), nn.CrossEntropyLoss()
    step = nn.TrainOneStepCell(nn.WithLossCell(net, loss), nn.SGD(net.trainable_params()))
    metrics = {"top": ms.train.Top1CategoricalAccuracy().set_indexes([1, 2]), "loss": ms.train.Loss().set_indexes([0])}
    model = ms.Model(step, eval_network=nn.WithEvalCell(net, loss), metrics=metrics)
    model.train(2, data(ms))
    return model.eval(data(ms))


def printed_lines(ms):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        model_of(ms).fit(2, data(ms), data(ms, 5), callbacks=[ms.LossMonitor(2), ms.TimeMonitor(data_time=False)])
    return [re.sub(r"\{.*|\d+\.\d+", "#", line) for line in text.getvalue().splitlines()]


def steered(code, ms):
    model, history, rates = model_of(ms, 1.5), ms.train.History(), []
    note = ms.train.LambdaCallback(lambda run: rates.append(float(run.original_args().optimizer.learning_rate)))
    model.fit(7, data(ms), data(ms, 5), callbacks=[eval(f"ms.train.{code}"), history, note])
    return history.epoch, rates, weights(model) if "restore" in code else None


def checkpoints(options, ms):
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            config = eval(f"ms.CheckpointConfig({options})")
            saver = ms.ModelCheckpoint("net", folder, config)
            model_of(ms).train(3, data(ms), saver)
        files = sorted(name for name in os.listdir(folder) if name.endswith(".ckpt"))
        last = saver.latest_ckpt_file_name
        return files, os.path.basename(last), plain(ms.load_checkpoint(last))


STEERING = (
    "EarlyStopping()",
    "EarlyStopping(patience=2, restore_best_weights=True)",
    "EarlyStopping('loss', 0.05, 2)",
    "EarlyStopping('accuracy', patience=3)",
    "ReduceLROnPlateau(factor=0.5, patience=1, cooldown=2, min_lr=0.3)",
    "ReduceLROnPlateau('loss', 0.5, 2, mode='max')",
    "LearningRateScheduler(lambda rate, step: rate * 0.5 if step % 4 == 0 else rate)",
)
POLICIES = ("", "4, keep_checkpoint_max=2, append_info=['epoch_num', {'step_num': 100, 'note': 0.5}]")
WHOLE = fit_and_its_events, a_stop_then_eval_and_predict, evaluating_within_a_callback, networks_of_ones_own
USES = {
    **{use.__name__: use for use in (*WHOLE, printed_lines)},
    **{code: functools.partial(steered, code) for code in STEERING},
    **{f"CheckpointConfig({options})": functools.partial(checkpoints, options) for options in POLICIES},
}
