"""Functions and reductions in WGSL, against NumPy."""

import pickle

import numpy as np
import pytest

import treefold as tf

TEXT = """
    fn leaky(x: f32, slope: f32) -> f32 { return max(x, slope * x); }
    fn identity() -> u32 { return 0u; }
    fn lift(x: u32) -> u32 { return x; }
    fn merge(a: u32, b: u32) -> u32 { return a ^ b; }
    fn finish(all: u32) -> u32 { return all; }"""
leaky, xor = tf.WgslFunction(TEXT, "leaky"), tf.WgslReduction(TEXT)


@pytest.fixture(scope="module")
def gpu():
    return tf.Context("gpu")


def test_a_function_broadcasts_and_keeps_masks(gpu):
    values = np.random.default_rng(1).integers(-9, 9, (5, 7)).astype("int16")
    x, slopes = gpu.array(values), np.linspace(0, 0.75, 7, dtype="float32")
    np.testing.assert_array_equal(leaky(x, slopes).numpy(), np.maximum(values, slopes * values), strict=True)
    for half in (0.5, np.float64(0.5)):
        assert leaky(x, half).sum() == np.maximum(values, values / 2).sum()
    np.testing.assert_array_equal(leaky(x.with_nodata(3), 0).numpy().mask, values == 3)


def test_a_reduction_on_every_domain(gpu):
    values = np.random.default_rng(2).integers(0, 999, (5, 70), dtype="uint32")
    x, reference = gpu.array(values), np.bitwise_xor.reduce
    assert xor(x) == reference(values, None)
    assert xor(x, mask=values > 500) == reference(values[values > 500])
    assert xor(x, to_array=True).shape == ()
    np.testing.assert_array_equal(xor(x, 1, keepdims=True).numpy(), reference(values, 1, keepdims=True), strict=True)
    np.testing.assert_array_equal(xor(x, 0, out=np.ones(70, "uint32")), reference(values, 0))
    by_segments = xor(x[0], segments=tf.Segments.from_offsets([0, 9, 9, 70]))
    assert by_segments.tolist() == [reference(values[0, :9]), 0, reference(values[0, 9:])]
    both = tf.WgslReduction(TEXT.replace("u32 { return all", "vec2u { return vec2(all, 7u)"))
    assert both(x) == (reference(values, None), 7)


def test_both_are_recorded_and_pickled(gpu):
    x = gpu.array(np.array([1, 2], "uint16"))
    function, reduction = pickle.loads(pickle.dumps((leaky, xor)))
    recording = gpu.record(lambda: reduction(function(x, 2).astype("uint32"), to_array=True))
    assert recording.run().item() == 2 ^ 4
    x += 4
    assert recording.run().item() == 10 ^ 12


def test_mistakes_are_named(gpu):
    with pytest.raises(ValueError, match="line 2, column 16: no definition in scope") as raised:
        tf.WgslFunction("fn f(x: f32) -> f32 {\n    return x * gain; }", "f")
    assert raised.value.code == "wgsl"
    with pytest.raises(TypeError, match="operand 1 of `leaky` is float32, not float64"):
        leaky(gpu.array([1.0]), 2)
    with pytest.raises(NotImplementedError, match="no CPU closure"):
        xor(tf.Context("cpu").array([1], "uint8"))
