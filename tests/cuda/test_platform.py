"""Each PTX wrapper and its emulated twin against one definition. On a card, run this first."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise_kernels.cuda.catalog import OPTIONS, read_source
from peakwise_kernels.cuda.filter import INSTRUCTION_ERROR
from peakwise_kernels.cuda.gpu import find_gpu
from tests.cuda import nvrtc
from tests.cuda.devices import require

SOURCE = read_source(Path(__file__).with_name("platform_probes.cu"))
PROBES = ["round_floats", "copy_reversed", "multiply"]


@pytest.fixture
def run(cupy):
    """Launches a probe on host arrays, and returns them as it left them."""
    gpu = find_gpu()
    if gpu.capability < 80:
        pytest.skip("the probes need compute capability 8.0")
    module = cupy.RawModule(code=SOURCE, options=OPTIONS, name_expressions=PROBES)

    def run(name, n_threads, *arrays, **shape):
        arrays = [cupy.asarray(array, order="C") for array in arrays]
        gpu.launch(module.get_function(name), n_threads, *arrays, **shape)
        return [array.get() for array in arrays]

    return run


def in_fragments(matrices, thread_strides, value_shape, value_strides):
    """As (matrix, lane, value). The strides are CUTLASS's for m16n8k16, into a matrix stored by column."""
    lanes = np.add.outer(np.arange(8) * thread_strides[1], np.arange(4) * thread_strides[0]).ravel()
    values = np.dot(value_strides, np.unravel_index(np.arange(np.prod(value_shape)), value_shape, order="F"))
    return matrices.transpose(0, 2, 1).reshape(len(matrices), -1).take(lanes[:, None] + values, axis=1)


def test_the_probes_compile():
    require("nvrtc", nvrtc.find_nvrtc())

    assert len(nvrtc.local_bytes(nvrtc.compile_for(80, SOURCE, PROBES)[1])) == len(PROBES)


def test_arithmetic_is_unfused_and_keeps_denormals(run):
    random = np.random.default_rng(0)
    a = (random.random(1024) * np.repeat([1, 1e-20], 512)).astype(np.float32)
    b = (random.random(1024) * np.repeat([1, 1e-40], 512)).astype(np.float32)

    *_, results, wide = run("round_floats", 1024, a, b, np.empty((1024, 3), np.float32), np.empty(1024))

    assert_array_equal(results.T, [a * a + b, a * b, np.sqrt(b)])
    assert_array_equal(wide, b)


def test_asynchronous_copies_land_by_their_wait(run):
    source = np.arange(2 * 256 * 4, dtype=np.uint32).reshape(2, 256, 4)

    _, target = run("copy_reversed", 256, source, np.zeros_like(source), shared=source.nbytes)

    assert_array_equal(target, source[:, ::-1])


@pytest.mark.parametrize("spread", [0, 4, 13])
@pytest.mark.parametrize("signs", [[1], [-1, 1]], ids=["positive", "mixed"])
def test_tensor_cores_have_the_layout_and_accuracy_that_the_filter_assumes(run, signs, spread):
    random, count = np.random.default_rng(1), 512

    def draw(*shape):
        scales = 2.0 ** random.integers(-spread, spread + 1, shape)
        return random.choice(signs, shape) * random.uniform(1, 2, shape) * scales

    a, b = draw(count, 16, 16).astype(np.float16), draw(count, 8, 16).astype(np.float16)
    c = (draw(count, 16, 8) * draw(count, 16, 8) * 16).astype(np.float32)
    products = a[:, :, None].astype(float) * b[:, None]
    c_layout = (32, 1), (2, 2), (16, 8)

    *_, sums = run(
        "multiply",
        32 * count,
        in_fragments(a, (32, 1), (2, 2, 2), (16, 8, 128)).view(np.uint32),
        in_fragments(b, (16, 1), (2, 2), (8, 64)).view(np.uint32),
        in_fragments(c, *c_layout),
    )

    error = np.abs(sums - in_fragments(c + products.sum(axis=3), *c_layout))
    assert (
        error / in_fragments(np.abs(c) + np.abs(products).sum(axis=3), *c_layout)
    ).max() <= INSTRUCTION_ERROR
