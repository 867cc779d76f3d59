import copy

import numpy as np
import onnx
import pytest
from scipy.sparse import random_array

import learnloop as ll
from learnloop.models import messages
from learnloop.models.graph import Graph
from learnloop.models.lowering import Builder, token_sum


def test_every_graph_that_a_test_builds_is_checked():
    builder = Builder()
    with pytest.raises(onnx.checker.ValidationError, match="Unrecognized attribute"):
        builder.finish(builder.input("x").op("Neg", axis=1))


def test_a_graph_that_names_a_file_is_refused(tmp_path, monkeypatch):
    builder = Builder()
    proto = onnx.load_from_string(builder.finish(builder.input("x") + np.ones(4)).onnx)
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ll.ModelFileError, match="refers to other files"):
        Graph((tmp_path / "m.onnx").read_bytes()).run({"x": np.ones((1, 4), dtype=np.float32)})


def test_a_graph_can_be_copied_after_use():
    builder = Builder()
    graph, x = builder.finish(builder.input("x") * 3), {"x": np.ones((1, 1), dtype=np.float32)}
    assert graph.run(x) == copy.deepcopy(graph).run(x) == 3


def test_token_sum_is_the_sparse_product():
    rng = np.random.default_rng(0)
    tokens = random_array((200, 50), density=0.03, format="csr", dtype=np.float32, rng=rng)
    weights, builder = rng.normal(size=(50, 3)).astype(np.float32), Builder()
    starts = tokens.indptr.astype(np.int64)
    feeds = {"token_ids": tokens.indices.astype(np.int64), "token_values": tokens.data[:, None]}
    feeds |= {"token_starts": starts[:-1], "token_ends": starts[1:]}
    np.testing.assert_allclose(builder.finish(token_sum(builder, weights)).run(feeds), tokens @ weights, atol=1e-6)


@pytest.mark.parametrize(
    "value",
    [0, -1, 2**40, 0.25, "add", [0, 127, 128, 2**35, -3], [0.5, -2.0], np.arange(6, dtype=np.uint8).reshape(2, 3)],
)
def test_attributes_are_what_the_onnx_package_would_write(value):
    ours = onnx.AttributeProto.FromString(messages.attribute("key", value))
    if isinstance(value, np.ndarray):
        np.testing.assert_array_equal(onnx.numpy_helper.to_array(ours.t), value, strict=True)
    else:
        assert ours == onnx.helper.make_attribute("key", value)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int32, np.int64, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(), (0, 2), (200, 3)])
def test_tensors_read_back_through_the_onnx_package(dtype, shape):
    array = np.random.default_rng(0).uniform(0, 100, shape).astype(dtype)
    read = onnx.numpy_helper.to_array(onnx.TensorProto.FromString(messages.tensor(array)))
    np.testing.assert_array_equal(read, array, strict=True)
