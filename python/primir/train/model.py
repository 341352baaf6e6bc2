"""The loops of training and evaluation."""

import contextlib
import copy
from collections.abc import Mapping, Sequence
from typing import Any

from primir import amp, nn
from primir._base.choice import choice
from primir._base.errors import DTypeError, UnsupportedError, UsageError
from primir.nn._checks import positive
from primir.train import callback
from primir.train._run import Batches, Callbacks, Run, listed
from primir.train.callback._callback import InternalCallbackParam


def _follows_validation(given: callback.Callback) -> bool:
    """Of the built-in callbacks only one does: the others would take it for a run of its own."""
    return type(given) is callback.TimeMonitor or not type(given).__module__.startswith(callback.__name__)


class Model:
    """Trains and evaluates a network, on a dataset or on any iterable of batches.

    Args:
        network: Without `loss_fn` it gives its own loss, and without `optimizer` too it is the whole training step.
        metrics: A set of names, or a dict of `Metric` objects.
        eval_network: Gives the inputs of the metrics. By default it gives the loss, the prediction and the label.
        eval_indexes: The positions of those three among its results. Without them, each metric gets all results.
        amp_level, boost_level, kwargs: See `amp.build_train_network`, for `loss_scale_manager` and
            `keep_batchnorm_fp32`.
    """

    def __init__(
        self,
        network: nn.Cell,
        loss_fn: nn.Cell | None = None,
        optimizer: nn.Optimizer | None = None,
        metrics: Mapping[str, nn.Metric] | set[str] | None = None,
        eval_network: nn.Cell | None = None,
        eval_indexes: Sequence[int] | None = None,
        amp_level: str = "O0",
        boost_level: str = "O0",
        **kwargs: Any,
    ) -> None:
        if not isinstance(network, nn.Cell):
            raise DTypeError(f"the network must be a Cell, not {type(network).__name__}")
        for name in kwargs:
            choice("a setting", name, ("keep_batchnorm_fp32", "loss_scale_manager"))
        self._network, self._loss_fn, self._optimizer = network, loss_fn, optimizer
        self._loss_scale_manager = kwargs.get("loss_scale_manager")
        if optimizer is not None:
            self._train_network = amp.build_train_network(network, optimizer, loss_fn, amp_level, boost_level, **kwargs)
        elif self._loss_scale_manager is not None:
            raise UsageError("a loss_scale_manager needs an optimizer")
        else:  # As in MindSpore, the levels are settings of training, and leave such a network as it is.
            self._train_network = network if loss_fn is None else nn.WithLossCell(network, loss_fn)

        self._metric_fns = nn.get_metrics(metrics) or {}
        if eval_network is None and self._metric_fns:
            if loss_fn is None:
                raise UsageError("metrics need a loss_fn or an eval_network")
            eval_network, eval_indexes = nn.WithEvalCell(network, loss_fn, amp_level in ("O2", "O3")), (0, 1, 2)
        if eval_indexes is not None and len(eval_indexes) != 3:
            raise UsageError("eval_indexes must be the positions of the loss, the prediction and the label")
        self._eval_network, self._eval_indexes = eval_network, eval_indexes
        self._is_training = True

    @property
    def train_network(self) -> nn.Cell:
        return self._train_network

    @property
    def eval_network(self) -> nn.Cell | None:
        return self._eval_network

    @property
    def predict_network(self) -> nn.Cell:
        return self._network

    def train(
        self,
        epoch: int,
        train_dataset: Any,
        callbacks: Callbacks = None,
        dataset_sink_mode: bool = False,
        sink_size: int = -1,
        initial_epoch: int = 0,
    ) -> None:
        """Trains for the epochs after `initial_epoch`, up to `epoch`.

        Args:
            dataset_sink_mode, sink_size: As in MindSpore on a CPU, each epoch takes all the data, step by step.
        """
        self._train(epoch, train_dataset, callbacks, sink_size if dataset_sink_mode else -1, initial_epoch)

    def fit(
        self,
        epoch: int,
        train_dataset: Any,
        valid_dataset: Any = None,
        valid_frequency: int | Sequence[int] = 1,
        callbacks: Callbacks = None,
        dataset_sink_mode: bool = False,
        valid_dataset_sink_mode: bool = False,
        sink_size: int = -1,
        initial_epoch: int = 0,
    ) -> None:
        """`train`, with an evaluation after every `valid_frequency` epochs, or after those that it lists.

        Callbacks then find the `metrics`, and in `eval_results` also `eval_loss`: as in MindSpore, the last batch's.
        """
        if valid_dataset is not None:
            self._require_metrics()
        if isinstance(valid_frequency, int):
            valid_frequency = range(0, positive("epoch", epoch) + 1, positive("valid_frequency", valid_frequency))
        sink_size = sink_size if dataset_sink_mode else -1
        self._train(epoch, train_dataset, callbacks, sink_size, initial_epoch, valid_dataset, valid_frequency)

    def eval(self, valid_dataset: Any, callbacks: Callbacks = None, dataset_sink_mode: bool = False) -> dict[str, Any]:
        """The metrics for the data, by name."""
        self._require_metrics()
        state = InternalCallbackParam(network=self._network, list_callback=listed(callbacks), dataset_sink_mode=False)
        return self._evaluate(valid_dataset, state, state.list_callback, in_fit=False)

    def predict(self, *predict_data: Any, backend: str | None = None, config: object = None) -> Any:
        """The network's result, outside training mode, unless it was put into that after this model last left it."""
        if backend is not None or config is not None:
            raise UnsupportedError("primir has no other backend, such as MindSpore Lite, and no config for one")
        return self._step(self._network, False, list(predict_data))

    def _require_metrics(self) -> None:
        if not self._metric_fns:
            raise UsageError("to evaluate, the Model needs metrics")

    def _switched(self, network: nn.Cell, training: bool) -> nn.Cell:
        self._is_training = training
        return network.set_train(training)

    def _step(self, network: nn.Cell, training: bool, inputs: list[Any]) -> Any:
        # A callback may have evaluated meanwhile. Otherwise modes stay, since one may have frozen a part.
        if self._is_training is not training:
            self._switched(network, training)
        return network(*inputs)

    def _train(
        self,
        epochs: int,
        data: Any,
        callbacks: Callbacks,
        sink_size: int,
        initial_epoch: int,
        valid_data: Any = None,
        valid_epochs: Sequence[int] = (),
    ) -> None:
        if not 0 <= initial_epoch < positive("epoch", epochs):
            raise UsageError(f"initial_epoch must lie from 0 to {epochs - 1}, but is {initial_epoch}")
        batches = Batches(data)
        state = InternalCallbackParam(
            mode="train",
            network=self._network,
            train_network=self._train_network,
            loss_fn=self._loss_fn,
            optimizer=self._optimizer,
            train_dataset=data,
            train_dataset_element=None,
            list_callback=listed(callbacks),
            epoch_num=epochs - initial_epoch,
            cur_step_num=0,
            batch_num=batches.count if sink_size == -1 else positive("sink_size", sink_size),
            dataset_sink_mode=False,
            parallel_mode="stand_alone",
            device_number=1,
        )
        with Run("train", state, state.list_callback) as run:
            self._switched(self._train_network, True)
            run.tell("begin")
            for epoch in range(initial_epoch + 1, epochs + 1):
                state.cur_epoch_num = epoch
                run.tell("epoch_begin")
                with contextlib.closing(run.steps(batches, f"epoch {epoch}/{epochs}")) as steps:
                    for inputs in steps:
                        state.net_outputs = self._train_step(inputs)
                if valid_data is not None and epoch in valid_epochs:
                    kept = {name: state[name] for name in ("mode", "cur_step_num", "batch_num", "net_outputs")}
                    self._evaluate(valid_data, state, list(filter(_follows_validation, run.callbacks)), in_fit=True)
                    state.update(kept)
                run.tell("epoch_end")
                state.pop("metrics", None)
                state.pop("eval_results", None)
                if run.context.get_stop_requested():
                    break
            run.tell("end")

    def _train_step(self, inputs: list[Any]) -> Any:
        if self._loss_fn is not None and len(inputs) != 2:
            raise UsageError(f"with a loss_fn, a batch must be the data and the label, but has {len(inputs)} parts")
        outputs = self._step(self._train_network, True, inputs)
        if self._loss_scale_manager is not None and self._loss_scale_manager.get_drop_overflow_update():
            self._loss_scale_manager.update_loss_scale(bool(outputs[1]))
        return outputs

    def _evaluate(
        self, data: Any, state: InternalCallbackParam, callbacks: list[callback.Callback], in_fit: bool
    ) -> dict[str, Any]:
        network, batches = self._eval_network, Batches(data)
        assert network is not None
        state.update(mode="eval", eval_network=network, valid_dataset=data, batch_num=batches.count, cur_step_num=0)
        for metric in self._metric_fns.values():
            metric.clear()
        with Run("eval", state, callbacks) as run:
            run.tell("begin")
            self._switched(network, False)
            run.tell("epoch_begin")
            with contextlib.closing(run.steps(batches, "evaluating")) as steps:
                for inputs in steps:
                    state.net_outputs = outputs = self._step(network, False, inputs)
                    self._update_metrics(outputs if isinstance(outputs, tuple | list) else (outputs,))
            run.tell("epoch_end")
            state.metrics = metrics = {name: metric.eval() for name, metric in self._metric_fns.items()}
            if in_fit:
                state.eval_results = copy.deepcopy(metrics)
                if self._eval_indexes is not None:
                    state.eval_results["eval_loss"] = nn.Loss()(outputs[self._eval_indexes[0]])
            run.tell("end")
        return metrics

    def _update_metrics(self, outputs: Sequence[Any]) -> None:
        for metric in self._metric_fns.values():
            if self._eval_indexes is None:
                metric.update(*outputs)
            else:
                loss, prediction, label = (outputs[i] for i in self._eval_indexes)
                metric.update(*((loss,) if isinstance(metric, nn.Loss) else (prediction, label)))
