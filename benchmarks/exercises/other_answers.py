"""Right answers that are not the solution's, written by a language model.

They are by a part of the lesson's file name, and by the exercise's place in it. A pair is a pattern
in the solution, and what takes its place.
"""

OTHER_ANSWERS: dict[str, dict[int, list[str | tuple[str, str]]]] = {
    "thinking_in_arrays": {
        0: ["distances = np.hypot", "def distances(x, y):\n    return list(abs(x + 1j * y))"],
        1: [
            "def valid_mean(r):\n    return float(np.mean([x for x in r if -50 <= x <= 60]))",
            "def valid_mean(r):\n    return np.nanmean(np.where(abs(r - 5) > 55, np.nan, r))",
        ],
        2: ["def warm_days(t, limit):\n    print(t)\n    return np.count_nonzero(t > limit, 1)"],
    },
    "broadcasting": {
        0: ["predicted_shape = np.broadcast_shapes((6, 1, 4), (5, 1))"],
        1: ["def row_shares(t):\n    return (t.T / t.sum(1)).T.astype(np.float32)"],
        2: [
            "def nearest_station(h, s):\n"
            "    return [int(np.linalg.norm(s - each, axis=1).argmin()) for each in h]"
        ],
    },
    "moving_to_the_gpu": {
        0: [
            "def root_mean_square(s):\n"
            "    return float(xp.linalg.norm(to_device(s))) / len(s) ** 0.5"
        ],
        1: [
            "def thrifty_total(v, link):\n    d = link.send(v).copy()\n    for _ in range(20):\n"
            "        xp.cos(d, out=d)\n    return link.fetch(xp.sum(d))"
        ],
        2: [
            "def honest_time(work, wait):\n    for _ in range(2):\n        wait()\n"
            "        t = time.monotonic()\n        work()\n        wait()\n"
            "    return time.monotonic() - t"
        ],
    },
    "heat_diffusion": {
        0: [
            "def neighbour_mean(p):\n"
            "    return sum(xp.roll(p, n, a) for n in (1, -1) for a in (0, 1))[1:-1, 1:-1] * 0.25"
        ],
        1: [
            "def step(p, rate=0.8):\n    n = p + 0\n"
            "    n[1:-1, 1:-1] = (1 - rate) * p[1:-1, 1:-1] + rate * neighbour_mean(p)\n"
            "    return n"
        ],
        2: [
            "def settle(p, tolerance=1e-4, batch=100):\n    while True:\n        q = step(p)\n"
            "        if abs(q - p).max() < tolerance / batch:\n            return q\n        p = q"
        ],
    },
    "01__numpy_intro": {
        0: ["arr = np.arange(N) + 1", "arr = np.ones(N, dtype=int).cumsum()\narr[:5]"],
        1: ["print(f'{arr.size * arr.itemsize / 1024**3:.3f} GB')", "arr.nbytes * 2.0**-30"],
        2: ["len(arr.shape)", "print('dimensions:', np.ndim(arr))"],
        3: ["len(arr)", "print(f'{arr.size:,} elements')"],
        4: ["print(np.shape(arr))", "[len(arr)]"],
        5: [
            "arr = np.arange(5_000_000) * 1000 / 4_999_999",
            "arr = np.linspace(0, 1e3, 5 * 10**6, dtype='f4')",
        ],
        6: [
            "arr = np.random.rand(10_000, 5_000)",
            "arr = np.random.rand(10**4, 5000).astype('f4')",
        ],
        7: ["arr[:] = np.sort(arr, axis=-1)"],
        8: ["arr_new = np.reshape(arr, (arr.size // 5, 5))"],
        9: ["arr_sum = arr_new @ np.ones(5)"],
        10: ["arr_normalized = (arr_new.T / arr_sum).T"],
        11: ["print(np.isclose(arr_normalized.sum(1), 1).all())", "arr_normalized.sum(axis=1)"],
    },
    "02__numpy_linear": {
        0: [
            (
                r"compress_ratio = .*",
                "compress_ratio = 8 * i * (sum(image.shape) + 1) / image.size",
            ),
            (r"print\(.*", "print(i, compress_ratio)"),
        ],
        1: [
            (r"delta = .*", "delta = image - (U[:, :10] * S[:10]) @ Vt[:10]"),
            (
                r"delta = .*",
                "delta = image - sum(np.outer(U[:, k], Vt[k]) * S[k] for k in range(10))",
            ),
        ],
    },
    "43__kernel": {
        0: ["gpu_im = cuda.to_device(im.copy())\ngpu_output = cuda.device_array_like(im)"],
        1: [(r"\(16, 16\)", "(8, 4)"), (r"math\.ceil\((.*) / (.*)\)", r"\1 // \2 + 1")],
        2: [(r"average = .*", "average = sum([im[x, y, c] / 3 for c in range(3)])")],
        3: ["launch = black_white[(8, 8), (8, 8)]\nlaunch(gpu_im, gpu_output)"],
    },
    "Variance": {
        0: [
            (
                r"\(value - mean\) \* \(value - mean\)",
                "value * value - 2 * value * mean + mean * mean",
            )
        ]
    },
    "Mean": {0: [(r"x / width", "x * (1.0 / width)")]},
    "Sum": {0: [(r"i / width", "(i - i % width) / width")]},
    "Median": {0: [(r"thrust::sort\(", "thrust::stable_sort(")]},
    "mdspan": {0: [(r"0\.2f \* \(d2tdx2 \+ d2tdy2\)", "(d2tdy2 + d2tdx2) / 5")]},
}
