from tests.python.api.cases import case

LINE, IMAGE, VOLUME = "f32[n,2,w]", "f32[n,2,h,w]", "f32[1,2,t,4,w]"
SQUARE = "f32[4,2,3,3]"
PLACEMENTS = ("", ", 2, 'same'", ", (2, 1), 'pad', (1, 2)", ", 1, 'same', 0, 2")
GRIDS = ("", "True", "False, True")
SIZES = ("(4, 13)", "(1, 1)", "(x.shape[2] * 2, x.shape[3] - 1)")

CASES = [
    *(case(f"ops.conv2d(x, w, b{rest})", x=IMAGE, w=SQUARE, b="f32[4]") for rest in PLACEMENTS),
    case("ops.conv2d(x, w, pad_mode='same', groups=2)", x=IMAGE, w="f32[4,1,2,4]"),
    case("ops.conv1d(x, w, b, 2, 'same'), ops.conv1d(x, w, None, 1, 'pad', 2, 2)", x=LINE, w="f32[3,2,2]", b="f32[3]"),
    case(
        "ops.conv3d(x, w, b, 2, 'same'), ops.conv3d(x, w, None, 1, 'pad', 1)", x=VOLUME, w="f32[1,2,2,3,2]", b="f32[1]"
    ),
    case(
        "ops.Conv2D(4, 3)(x, w), ops.Conv2D(4, (3, 3), 1, 'pad', (0, 1, 2, 3), (1, 1, 2, 2))(x, w)", x=IMAGE, w=SQUARE
    ),
    case(
        "ops.Conv2D(4, 3, data_format='NHWC')(x, w)",
        oracle="ops.conv2d(x.transpose(0, 3, 1, 2), w.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)",
        x="f32[n,h,w,2]",
        w="f32[4,3,3,2]",
    ),
    case("ops.Conv3D(1, 2, stride=2)(x, w)", x=VOLUME, w="f32[1,2,2,2,2]"),
    *(
        case(f"n, _, h, w = x.shape\nops.Conv2DTranspose(2, 3, {rest})(x, k, (n, {shape}))", x=x, k="f32[2,1,3,3]")
        for x in (IMAGE, "f32[1,2,3,2]")
        for rest, shape in (
            ("'valid'", "1, h + 2, w + 2"),
            ("'same', stride=2", "1, 2 * h, 2 * w - 1"),
            ("'same', stride=4", "1, 4 * h, 4 * w"),
            ("'pad', (1, 1, 0, 0), stride=2, group=2", "2, 2 * h, 2 * w + 2"),
        )
    ),
    case(
        "ops.Conv2DTranspose(2, 3, 'same', stride=2)(x, k, y.shape)",
        x="f32[1,2,(h+1)//2,3]",
        k="f32[2,1,3,3]",
        y="f32[1,1,h,6]",
    ),
    case(
        "ops.conv_transpose2d(x, k, b, 2, 1, 1)",
        oracle="n, _, h, w = x.shape\nops.Conv2DTranspose(2, 3, 'pad', 1, stride=2)(x, k, (n, 1, 2 * h, 2 * w)) + b",
        x=IMAGE,
        k="f32[2,1,3,3]",
        b="f32[1]",
    ),
    *(
        case(f"ops.{pool}({rest})(x)", x=IMAGE)
        for pool in ("MaxPool", "AvgPool")
        for rest in ("2", "3, 2, 'same'", "(2, 4), (1, 3), 'SAME'", "3, 3, 'VALID'")
    ),
    case("ops.max_pool2d(x, 2), ops.max_pool2d(x, 3, 2, 1, return_indices=True)", x=IMAGE),
    case("ops.max_pool2d(x, 2, 1, 0, 2), ops.max_pool2d(x, 2, 2, 1, ceil_mode=True)", x=IMAGE),
    case("ops.max_pool2d(x, 2)", x="i32[n,2,h,w] in -9..9"),
    case("ops.max_pool3d(x, 2), ops.max_pool3d(x, 2, 1, 1, return_indices=True)", x=VOLUME),
    case("ops.max_pool1d(x, 2)", oracle="nn.MaxPool1d(2, 2)(x)", x=LINE),
    case("ops.avg_pool1d(x, 2), ops.avg_pool1d(x, 3, 2, 1, True, False)", x=LINE),
    *(
        case(f"ops.avg_pool2d(x, 3, {rest})", x=IMAGE)
        for rest in (
            "1",
            "2, 1",
            "2, (1, 0, 0, 1)",
            "2, 1, True",
            "2, 1, True, False",
            "2, 1, False, True, 5",
            "2, 0, True, True, 5",
        )
    ),
    case("ops.avg_pool3d(x, 2, 2), ops.avg_pool3d(x, 3, 1, 1)", x=VOLUME),
    case(
        "ops.adaptive_avg_pool2d(x, 1), ops.adaptive_avg_pool2d(x, (3, None)), ops.AdaptiveAvgPool2D((2, 4))(x)",
        x=IMAGE,
    ),
    case("ops.adaptive_avg_pool2d(x, 2), ops.adaptive_max_pool2d(x, (3, 4))", x="f32[2,h,w]"),
    case("ops.adaptive_avg_pool2d(x, (x.shape[2] // 2, None))", x=IMAGE),
    case("ops.adaptive_max_pool2d(x, (2, 3), True)", x="f32[n,2,4,6]"),
    case("ops.adaptive_avg_pool1d(x, 3), ops.adaptive_max_pool1d(x, 3)", x=LINE),
    case("ops.adaptive_avg_pool3d(x, (2, 3, 4))", x=VOLUME),
    *(
        case(f"ops.interpolate(x, {size}, mode={mode})", x="f32[n,1,h,w]", tolerance=5e-3 if "cubic" in mode else 1e-4)
        for size in SIZES
        for mode in (
            "'nearest'",
            "'nearest-exact'",
            "'area'",
            "'bilinear'",
            "'bilinear', align_corners=True",
            "'bicubic'",
            "'bicubic', align_corners=True",
        )
    ),
    *(
        case(f"ops.interpolate(x, {rest})", x=LINE)
        for rest in ("4", "1, mode='linear'", "11, mode='linear'", "4, None, 'linear', True")
    ),
    *(
        case(f"ops.interpolate(x, {rest})", x=VOLUME)
        for rest in (
            "(2, 3, 7)",
            "3, mode='trilinear'",
            "None, (1.0, 1.0, 1.5)",
            "None, 0.75, 'trilinear'",
            "2, mode='area'",
        )
    ),
    case("ops.interpolate(x, scale_factor=(1.5, 0.5), recompute_scale_factor=True)", x=IMAGE),
    case("ops.interpolate(x, None, 0.7, 'bilinear', None, True)", x=IMAGE, exact=False),
    case(
        "ops.upsample(x, scale_factor=2.0)",
        oracle="ops.interpolate(x, None, 2.0, recompute_scale_factor=True)",
        x=IMAGE,
    ),
    *(case(f"ops.ResizeNearestNeighbor({size}, {grid})(x)", x="f32[n,1,h,w]") for size in SIZES for grid in GRIDS[:2]),
    # MindSpore's CPU kernel ignores half_pixel_centers.
    case(
        "ops.ResizeNearestNeighbor((4, 13), False, True)(x)",
        oracle="ops.ResizeNearestNeighborV2(False, True)(x, (4, 13))",
        x=IMAGE,
    ),
    *(case(f"ops.ResizeBilinearV2({grid})(x, {size})", x="f32[n,1,h,w]") for size in SIZES for grid in GRIDS),
    *(case(f"ops.ResizeBicubic({grid})(x, Tensor([3, 11], ms.int32))", x=IMAGE, tolerance=5e-3) for grid in GRIDS),
    case("ops.ResizeNearestNeighborV2()(x, (3, 8))", x=IMAGE),
    case("ops.ResizeBilinear((3, 8))(x)", oracle="ops.ResizeBilinearV2()(x, (3, 8))", x=IMAGE),
    *(
        case(f"[{call} for size in range(1, 50)]", x=f"f32[1,1,1,{length}]")
        for call in (
            *(f"ops.ResizeNearestNeighbor((1, size), {grid})(x)" for grid in GRIDS[:2]),
            *(f"ops.ResizeNearestNeighborV2({grid})(x, (1, size))" for grid in GRIDS),
            "ops.interpolate(x, (1, size))",
            "ops.interpolate(x, (1, size), mode='nearest-exact')",
        )
        for length in (14, 26)
    ),
    # In float32, the middle sample lies just below a half.
    case("[ops.ResizeNearestNeighborV2(True)(x, (1, size)) for size in (83, 95)]", x="f32[1,1,1,2]"),
]
