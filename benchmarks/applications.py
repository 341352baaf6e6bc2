"""RapidOCR and Silero VAD, unedited, with `primir.onnx` in the place of `onnxruntime`.

Each runs once with either, on a rendered page and on synthesised speech. It fails if the results differ, or are not
what the page and the recording hold.
"""

import contextlib
import io
import subprocess
import sys
import time
import wave
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import primir

THREADS = 2
ROUNDS = 3
LINES = ["The quick brown fox jumps", "Receipt 2048 total 315.70", "Shapes are checked first", "Upside down text"]
SENTENCES = ["The quick brown fox jumps over the lazy dog", "Every shape is checked before the model runs"]
PAUSE_SECONDS = 1.5

Job = Callable[[], tuple[Any, list[float]]]
"""Gives a result that must be the same, and scores that must be close."""


@contextlib.contextmanager
def standing_in(runtime: ModuleType) -> Iterator[None]:
    """Meanwhile `import onnxruntime` gives `runtime`, also to RapidOCR, which is imported anew."""
    for name in [name for name in sys.modules if name.startswith("rapidocr_onnxruntime")]:
        del sys.modules[name]
    sys.modules["onnxruntime"] = runtime
    try:
        yield
    finally:
        sys.modules["onnxruntime"] = onnxruntime


def page() -> NDArray[np.uint8]:
    """The last line is turned, which only the model for directions can tell."""
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGB", (720, 90 * len(LINES)), "white")
    for i, text in enumerate(LINES):
        line = Image.new("RGB", (720, 90), "white")
        ImageDraw.Draw(line).text((30, 20), text, "black", ImageFont.truetype("DejaVuSans.ttf", 40))
        image.paste(line.rotate(180) if text == LINES[-1] else line, (0, 90 * i))
    return np.asarray(image)


def recording(rate: int) -> NDArray[np.float32]:
    """The sentences between pauses, with a little noise."""
    pause = np.zeros(int(PAUSE_SECONDS * rate))
    parts = [pause]
    for sentence in SENTENCES:
        with wave.open(io.BytesIO(subprocess.check_output(["espeak-ng", "--stdout", sentence]))) as spoken:
            samples = np.frombuffer(spoken.readframes(spoken.getnframes()), np.int16) / 2**15
            places = np.arange(0, len(samples), spoken.getframerate() / rate)
        parts += [np.interp(places, np.arange(len(samples)), samples), pause]
    audio = np.concatenate(parts)
    return (audio + np.random.default_rng(0).normal(0, 1e-3, len(audio))).astype(np.float32)


def reading() -> Job:
    from rapidocr_onnxruntime import RapidOCR

    engine, image = RapidOCR(intra_op_num_threads=THREADS), page()
    assert isinstance(engine.text_rec.session.session, sys.modules["onnxruntime"].InferenceSession)

    def read() -> tuple[Any, list[float]]:
        found, _ = engine(image)
        assert [text.replace(" ", "") for _, text, _ in found] == [line.replace(" ", "") for line in LINES], found
        return [(box, text) for box, text, _ in found], [score for _, _, score in found]

    return read


def listening(rate: int, **variant: Any) -> Job:
    import silero_vad
    import torch

    model, samples = silero_vad.load_silero_vad(onnx=True, **variant), recording(rate)
    audio = samples if variant.get("sequence") else torch.from_numpy(samples)
    assert isinstance(model.session, sys.modules["onnxruntime"].InferenceSession)

    def listen() -> tuple[Any, list[float]]:
        scores = model.audio_forward(audio, rate).ravel().tolist()
        spans = silero_vad.get_speech_timestamps_from_probs(
            scores, sampling_rate=rate, audio_length_samples=len(audio), min_silence_duration_ms=500
        )
        assert len(spans) == len(SENTENCES), spans
        assert abs(spans[0]["start"] / rate - PAUSE_SECONDS) < 0.2, spans
        return spans, scores

    return listen


APPLICATIONS: dict[str, Callable[[], Job]] = {
    "RapidOCR": reading,
    "Silero VAD, 16 kHz": lambda: listening(16000),
    "Silero VAD, 8 kHz": lambda: listening(8000),
    "Silero VAD, opset 15": lambda: listening(16000, opset_version=15),
    "Silero VAD, sequence": lambda: listening(16000, sequence=True),
}


def timed(job: Job) -> tuple[Any, list[float], float]:
    result, scores = job()
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return result, scores, min(times)


def main() -> None:
    print(f"{'':24}{'primir ms':>12}{'ONNX Runtime ms':>18}{'ratio':>8}{'scores differ by':>19}")
    for name, prepare in APPLICATIONS.items():
        outcomes = []
        for runtime in (primir.onnx, onnxruntime):
            with standing_in(runtime):
                outcomes.append(timed(prepare()))
        (result, scores, ours), (expected, their_scores, theirs) = outcomes
        difference = np.abs(np.subtract(scores, their_scores)).max()
        print(f"{name:24}{1e3 * ours:12.1f}{1e3 * theirs:18.1f}{ours / theirs:8.2f}{difference:19.1e}", flush=True)
        assert result == expected, (result, expected)
        assert difference < 1e-3


if __name__ == "__main__":
    main()
