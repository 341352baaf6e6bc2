"""Has MindSpore write the checkpoints in tests/data/checkpoints: python -m tests.python.export.record_checkpoints"""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[2] / "data/checkpoints"
ARRAYS = {
    **{dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in ("float32", "float16", "float64", "bool")},
    **{dtype: np.arange(3).astype(dtype) for dtype in ("int8", "int32", "int64", "uint8")},
    "block.größe": np.array(2.5, "float32"),
}
EXTRAS = {"note": "héllo", "epoch": 3}


def save(ms, folder):
    values = [{"name": name, "data": ms.Tensor(array)} for name, array in ARRAYS.items()]
    ms.save_checkpoint(values, str(folder / "plain.ckpt"))
    ms.save_checkpoint(values, str(folder / "with_extras.ckpt"), append_dict=EXTRAS, crc_check=True)
    ms.save_checkpoint(values, str(folder / "plain.safetensors"), format="safetensors")
    counted = {"append_dict": {"epoch": 3}, "crc_check": True, "format": "safetensors"}
    ms.save_checkpoint(values, str(folder / "with_checksum.safetensors"), **counted)
    return values


if __name__ == "__main__":
    import mindspore

    mindspore.save_checkpoint(save(mindspore, FOLDER), str(FOLDER / "encrypted.ckpt"), enc_key=b"0123456789abcdef")
