from tests.python.api.cases.layers import layer

SIGNAL, IMAGE, VOLUME = "f32[n,2,w]", "f32[n,2,h,w]", "f32[n,2,k,t,3]"

CASES = [
    *(
        layer(net, IMAGE)
        for net in (
            *("Conv2d(2, 3, 3)", "Conv2d(2, 1, (2, 4), 2, has_bias=True)", "Conv2d(2, 2, 1, 3)"),
            *("Conv2d(2, 4, 3, (1, 2), 'valid', group=2)", "Conv2d(2, 1, 3, dilation=2)"),
            *("Conv2d(2, 1, 3, 2, 'pad', 1)", "Conv2d(2, 1, 3, 2, 'pad', (0, 1, 2, 3), (2, 1))"),
            *("Conv2dTranspose(2, 1, 3, 2)", "Conv2dTranspose(2, 1, (1, 4), (2, 1), has_bias=True)"),
            "Conv2dTranspose(2, 1, (1, 3), 2, 'valid', has_bias=True)",
            "Conv2dTranspose(2, 2, 3, 2, 'pad', 1, 1, group=2, has_bias=True)",
            "Conv2dTranspose(2, 1, 3, 1, 'pad', (0, 1, 2, 1), dilation=2)",
            *("MaxPool2d(2)", "MaxPool2d(3, 2, 'SAME')", "MaxPool2d((2, 3), (2, 1))", "MaxPool2d(3, 2, 'pad', 1)"),
            "MaxPool2d(2, 2, 'pad', (1, 0), ceil_mode=True)",
            *("AvgPool2d(2, 2, ceil_mode=True)", "AvgPool2d(3, 2, 'same', ceil_mode=True)"),
            "Conv2dTranspose(2, 1, 1, 2, has_bias=True)",
            "MaxPool2d(2, 2, 'pad', dilation=2, return_indices=True)",
            *("AvgPool2d(2)", "AvgPool2d(3, 2, 'same')", "AvgPool2d(3, 2, 'pad', 1)"),
            *("AvgPool2d(3, 2, 'pad', (1, 0), True, False)", "AvgPool2d(2, 2, divisor_override=3)"),
            *("AdaptiveAvgPool2d(1)", "AdaptiveAvgPool2d((3, None))", "AdaptiveMaxPool2d((2, 4))"),
        )
    ),
    layer(
        "Conv2d(2, 1, 3, 2, 'pad', 1, has_bias=True)",
        IMAGE,
        "net.bias_add(net.conv2d(x, net.weight * 2), net.bias), net(x)",
    ),
    layer("Conv2d(2, 1, 3).to_float(ms.float16)", IMAGE, tolerance=1e-2),
    *(layer(net, "f32[2,h,w]") for net in ("MaxPool2d(2, 2)", "AvgPool2d(2, 2)", "AdaptiveAvgPool2d(2)")),
    *(
        layer(net, SIGNAL)
        for net in (
            *("Conv1d(2, 3, 4, 2)", "Conv1d(2, 2, 3, 1, 'pad', 2, 2, 2, True)", "Conv1dTranspose(2, 3, 3, 2)"),
            *("Conv1dTranspose(2, 1, 2, 3, 'valid', has_bias=True)", "Conv1dTranspose(2, 1, 4, 2, 'pad', 1)"),
            *("MaxPool1d(3, 2)", "MaxPool1d(2, 2, 'same')", "MaxPool1d(3, 2, 'pad', 1, return_indices=True)"),
            *("AvgPool1d(3, 2)", "AvgPool1d(2, 2, 'same')", "AvgPool1d(3, 2, 'pad', 1, count_include_pad=False)"),
        )
    ),
    *(layer(net, "f32[n,2,3*k]") for net in ("AdaptiveAvgPool1d(3)", "AdaptiveMaxPool1d(1)")),
    *(
        layer(net, VOLUME)
        for net in (
            *("Conv3d(2, 1, 2, 2)", "Conv3d(2, 2, (1, 2, 3), 1, 'pad', (0, 1, 1, 0, 1, 1), group=2, has_bias=True)"),
            *("Conv3dTranspose(2, 1, 3, (1, 1, 2))", "Conv3dTranspose(2, 1, 2, (1, 1, 3), 'valid')"),
            "Conv3dTranspose(2, 1, 3, 2, 'pad', 1, output_padding=1, has_bias=True)",
            *("MaxPool3d(2, 2)", "MaxPool3d(2, 2, 'same')", "AvgPool3d(2, 1)", "AvgPool3d(2, 2, 'pad', 1)"),
            "AdaptiveAvgPool3d((1, 2, None))",
            "AvgPool3d(2, 2, 'same')",
            "AvgPool3d(2, 2, 'same', count_include_pad=False)",
        )
    ),
]
