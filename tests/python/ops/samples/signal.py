from tests.python.ops.samples.sample import Sample

REAL = "float[b,n,1] x"
COMPLEX = "float[b,n,2] x"
SIZE = "s = Size(x)"

SAMPLES = [
    Sample(REAL, "y = DFT(x)", only="n >= 1", reference="b == 0"),
    Sample(COMPLEX, "y = DFT<inverse=1>(x)", only="n >= 1", reference="b == 0"),
    Sample(REAL, "y = DFT<onesided=1>(x)", needs="n >= 1 or b == 0", only="n >= 1", reference="b == 0"),
    Sample(COMPLEX, "y = DFT<onesided=1, inverse=1>(x)", needs="n >= 1", only="n >= 2", reference=True),
    Sample(COMPLEX, "y = DFT<onesided=1, inverse=1>(x, 7)", only="n >= 1", reference=True),
    Sample("float[n,m,3,2] x", "y = DFT(x, 6, 1)", only="m >= 1", reference=True),
    Sample("float[2,n,m,1] x", "y = DFT(x)", opset=17, only="n >= 1", reference="m == 0"),
    Sample("float[2,3,m,1] x", "y = DFT<axis=2, onesided=1>(x, int32:8)", opset=17, only="m >= 1"),
    Sample(f"{REAL}, float[w] window", "y = STFT(x, 2, window)", needs="1 <= w <= n", reference="b == 0"),
    Sample(REAL, 'y = STFT(x, 3, "", 4)', opset=17, needs="n >= 4", reference="b == 0"),
    Sample(f"{COMPLEX}, float[3] window", "y = STFT<onesided=0>(x, 1, window, 3)", needs="n >= 3", reference=True),
    Sample(REAL, "y = STFT(x, 1)", needs="n >= 1", reference=True),
    *(
        sample
        for name in ("HannWindow", "HammingWindow", "BlackmanWindow")
        for sample in (
            Sample("float[n] x", f"{SIZE}; y = {name}(s)", opset=17),
            Sample(
                "float[n] x", f"{SIZE}; y = {name}<periodic=0, output_datatype=11>(s)", only="n != 1", reference=True
            ),
        )
    ),
    Sample("float[n] x", f"{SIZE}; y = HammingWindow<alpha=0.6, beta=0.4>(s)", opset=29, reference=True),
    Sample("float[n] x", f"{SIZE}; y = MelWeightMatrix(s, 64, 8000, 100.0, 3500.0)", opset=17),
    Sample("float[n] x", f"{SIZE}; y = MelWeightMatrix<output_datatype=11>(3, s, 8000, 0.0, 3000.0)", reference=True),
]
