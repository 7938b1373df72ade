"""A loaded model's signatures, variables and orders."""

import lzma
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import spool

SPOOL_COMPILE = Path(sys.executable).parent / "spool-compile"


@pytest.fixture
def ledger(root):
    return spool.load(root / "test/Unit/Compiler/Inputs/ledger.mlir")


@pytest.fixture
def tf():
    return pytest.importorskip("tensorflow")


@pytest.fixture(params=["model", "library"])
def save(request, tf, tmp_path):
    """Saves a module with some signatures, and gives the path of that or of its library."""

    def save(module=None, **signatures):
        tf.saved_model.save(module or tf.Module(), tmp_path / "model", signatures=signatures)
        if request.param == "model":
            return tmp_path / "model"
        flags = [f"--signature={key}" for key in signatures]
        library = tmp_path / "libmodel.so"
        subprocess.run([SPOOL_COMPILE, tmp_path / "model", *flags, "--keep-variables", "-o", library], check=True)
        return library

    return save


def test_signatures_share_variables_that_can_be_read_and_set(ledger):
    add, scaled = ledger.signatures["add"], ledger.signatures["scaled"]
    assert isinstance(add, spool.Signature) and list(ledger.variables) == ["gain", "table", "total"]
    assert [scaled(1), add(5), scaled(1), ledger.variables["total"]] == [201, 105, 211, 105]
    ledger.variables["gain"] = 3
    assert scaled(0) == 315
    with pytest.raises(ValueError, match="read-only"):
        ledger.variables["table"][0] = 1
    with pytest.raises(KeyError, match="no variable 'loss'"):
        ledger.variables["loss"] = 1
    with pytest.raises(spool.Error, match=r"variable 'total' must be int64\[\], but got float32"):
        ledger.variables.update({"gain": 0, "total": np.float32(1)})
    assert scaled(0) == 315
    with pytest.raises(spool.Error, match="no function 'main'; the public ones are: add, scaled"):
        ledger(1)


def test_a_variable_keeps_no_tie_to_the_array_that_set_it(ledger):
    table = np.asfortranarray(np.arange(4096 * 8).reshape(4096, 8)).astype(">i8")
    contiguous = np.ones((4096, 8), np.int64)
    for given in table, contiguous:
        wanted = given.copy()
        ledger.variables["table"] = given
        earlier = ledger.variables["table"]
        assert ledger.signatures["mark"](1) == wanted[0, 0] + 1
        np.testing.assert_array_equal([given, earlier], [wanted, wanted])


def test_variables_go_to_a_file_and_back(ledger, tmp_path):
    path = tmp_path / "state.npz"
    path.write_text("old")
    path.chmod(0o600)
    (tmp_path / "link").symlink_to(path)
    ledger.signatures["add"](5)
    ledger.save_variables(tmp_path / "link")
    assert np.load(path)["total"] == 105 and path.stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["link", "state.npz"]
    ledger.reset_variables()
    ledger.load_variables(path)
    assert ledger.signatures["scaled"](0) == 210

    values = dict(np.load(path)) | {"total": np.int64(7)}
    np.savez_compressed(path, **values | {"table": np.asfortranarray(values["table"])})
    ledger.load_variables(path)
    assert ledger.signatures["scaled"](0) == 14


def test_variables_from_the_first_release_with_them_load(ledger, root):
    ledger.load_variables(root / "test/Compatibility/format-3/Inputs/ledger.npz")
    assert [ledger.signatures["scaled"](0), ledger.signatures["mark"](0)] == [315, 1]


def test_a_bad_file_changes_no_variable(ledger, tmp_path):
    path, values = tmp_path / "state.npz", dict(ledger.variables) | {"gain": np.int64(9)}
    for write, code, text in [
        (lambda: None, "NotFound", "No such file"),
        (lambda: np.savez(path, gain=9), "NotFound", "no value for the variables table, total"),
        (lambda: np.savez(path, **values, loss=1), "NotFound", "that the model lacks: loss"),
        (lambda: np.savez(path, **values | {"total": 1.0}), "InvalidArgument", "variable 'total' must be"),
        (lambda: np.savez(path, **values | {"total": None}), "DataLoss", "not a whole .npz"),
        (lambda: os.truncate(path, 1000), "DataLoss", "not a whole .npz"),
    ]:
        write()
        with pytest.raises(spool.Error, match=text) as caught:
            ledger.load_variables(path)
        assert caught.value.code == code and ledger.variables["gain"] == 2


def test_a_failed_save_leaves_the_file(root, tmp_path, monkeypatch):
    shutil.copy(root / "test/Unit/Compiler/Inputs/ledger.mlir", tmp_path)
    model, path = spool.load(tmp_path / "ledger.mlir"), tmp_path / "state.npz"
    with pytest.raises(spool.Error, match="would overwrite the model"):
        model.save_variables(tmp_path / "ledger.mlir")
    path.write_text("old")

    def fill_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_disk)
    with pytest.raises(spool.Error, match="No space left"):
        model.save_variables(path)
    assert path.read_text() == "old" and len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("name", ["file", "a/b c", "allow_pickle"])
def test_any_name_and_bfloat16_are_saved(tmp_path, name):
    kind = "tensor<2xbf16>"
    (tmp_path / "model.mlir").write_text(f"""
        func.func @main(%v: {kind} {{spool.name = "{name}", spool.variable = dense<1.5> : {kind}}}) -> {kind} {{
          return %v : {kind}
        }}""")
    model = spool.load(tmp_path / "model.mlir")
    model.save_variables(tmp_path / "state.npz")
    model.variables[name] = [0, 0]
    assert model().tolist() == [0, 0] and zipfile.ZipFile(tmp_path / "state.npz").namelist() == [f"{name}.npy"]
    model.load_variables(tmp_path / "state.npz")
    assert model().tolist() == [1.5, 1.5]


@pytest.mark.parametrize("is_library", [False, True])
def test_a_model_outlives_its_file(root, tmp_path, is_library):
    path = tmp_path / ("libcounter.so" if is_library else "counter.mlir")
    source = root / "test/Unit/Compiler/Inputs/counter.mlir"
    if is_library:
        subprocess.run([SPOOL_COMPILE, source, "-o", path], check=True)
    else:
        # A large file would be mapped.
        path.write_text(source.read_text() + "//\n" * 100_000)
    model = spool.load(path, specialize=True)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert model([1]) == 102
    path.unlink()
    assert model([1, 0]) == 104


def test_a_call_by_position_needs_the_saved_order(tf, save):
    def saved(function):
        return tf.function(function, input_signature=[tf.TensorSpec([])] * 2)

    path = save(net=saved(lambda price, discount: price - discount), same=saved(lambda a, b: a - b))
    model = spool.load(path, signature="net")
    assert [spec.name for spec in model.inputs] == ["discount", "price"]
    for args, kwargs in ((5, 1), {}), ((1,), {"price": 5}):
        with pytest.raises(TypeError, match=r"call it by name, as in model\(.*price=\.\.\..*inputs=\[('price'|\.\.\.)"):
            model(*args, **kwargs)
    assert model(price=5, discount=1) == model.signatures["same"](5, 1) == 4
    assert spool.load(path, signature="net", inputs=["price", "discount"])(5, 1) == 4


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the library holds code for x86-64")
def test_a_library_of_format_2_is_called_by_name_and_counts_its_outputs(root, tmp_path):
    """Its function took `price` and `discount`, and gave their difference plus 0 to 11."""
    library = tmp_path / "libsale.so"
    library.write_bytes(lzma.decompress((root / "test/Compatibility/format-2/Inputs/libsale.so.xz").read_bytes()))
    model = spool.load(library)
    with pytest.raises(TypeError, match=r"call it by name, as in model\(discount=..., price=...\)"):
        model(5, 1)
    assert list(model(price=5, discount=1)) == list(range(4, 16))
    assert spool.load(library, inputs=["price", "discount"])(5, 1)[10] == 14


def test_a_dictionary_of_inputs_has_no_order(tf, save):
    specs = {name: tf.TensorSpec([], name=name) for name in ("price", "discount")}
    module = tf.Module()
    module.net = tf.function(lambda given: given["price"] - given["discount"], input_signature=[specs])
    model = spool.load(save(module, net=module.net))
    assert model(price=5, discount=1) == 4
    with pytest.raises(TypeError, match="call it by name"):
        model(5, 1)


def test_the_order_survives_loading_and_saving_again(tf, tmp_path):
    net = tf.function(lambda price, discount: price - discount, input_signature=[tf.TensorSpec([])] * 2)
    tf.saved_model.save(tf.Module(), tmp_path / "first", signatures=net)
    loaded = tf.saved_model.load(tmp_path / "first")
    tf.saved_model.save(loaded, tmp_path / "second", signatures=loaded.signatures["serving_default"])
    with pytest.raises(TypeError, match="call it by name"):
        spool.load(tmp_path / "second")(5, 1)


def test_numbered_outputs_come_in_numeric_order(tf, save):
    months = tf.function(lambda x: tuple(x + month for month in range(12)), input_signature=[tf.TensorSpec([])])
    path = save(serving_default=months)
    model = spool.load(path)
    assert list(model(0)) == list(range(12)) and model(0)["output_10"] == 10
    assert [spec.name for spec in model.outputs] == [f"output_{month}" for month in range(12)]
    assert list(spool.load(path, outputs=["output_10", "output_2"])(0)) == [10, 2]


def test_what_train_learns_reaches_infer(tf, save):
    module = tf.Module()
    module.first, module.second = tf.Variable(1.0, name="w"), tf.Variable(2.0, name="w")
    module.third, module.unused = tf.Variable(3.0, name="w_1"), tf.Variable(4.0, name="spare")
    spec = [tf.TensorSpec([])]
    train = tf.function(lambda x: module.second.assign_add(x), input_signature=spec)
    infer = tf.function(lambda x: x + 100 * module.first + 10 * module.second + module.third, input_signature=spec)
    model = spool.load(save(module, train=train, infer=infer))
    assert dict(model.variables) == {"w": 1, "w_2": 2, "w_1": 3, "spare": 4}
    assert model.signatures["infer"](0) == 123
    model.signatures["train"](3)
    model.variables["w"] = 7
    assert model.signatures["infer"](0) == 753 and model.variables["w_2"] == 5


def test_a_signature_that_cannot_run_blocks_no_other(tf, tmp_path):
    spec = [tf.TensorSpec([])]
    text = tf.function(lambda x: tf.strings.length(tf.io.encode_base64(tf.as_string(x))), input_signature=spec)
    signatures = {"serving_default": text, "negate": tf.function(lambda x: -x, input_signature=spec)}
    tf.saved_model.save(tf.Module(), tmp_path / "some", signatures=signatures)
    tf.saved_model.save(tf.Module(), tmp_path / "none", signatures={"serving_default": text, "serve": text})
    model = spool.load(tmp_path / "some")
    assert dict(model.signatures)["negate"](2) == -2
    for action in (
        lambda: model(2),
        lambda: spool.load(tmp_path / "some", signature="serving_default"),
        lambda: spool.load(tmp_path / "none"),
    ):
        with pytest.raises(spool.Error, match="EncodeBase64"):
            action()


def test_only_seeded_draws_repeat(tf, save, run_python):
    draw = tf.function(lambda: (tf.random.uniform([4]), tf.random.uniform([4], seed=1)), input_signature=[])
    tf.random.set_seed(None)
    script = """
        import os, sys
        import spool
        first, second = spool.load(sys.argv[1]), spool.load(sys.argv[1])
        print(*first(), sep="|", flush=True)
        if os.fork():
            os.wait()
        print(*second(), sep="|", flush=True)
    """
    path = save(serving_default=draw)
    unseeded, seeded = zip(
        *[x.split("|") for _ in range(2) for x in run_python(script, path).splitlines()], strict=True
    )
    assert (len(set(unseeded)), len(set(seeded))) == (6, 1)


@pytest.mark.parametrize("use_resource", [False, True])
def test_the_main_op_runs_once_without_its_tables(tf, tmp_path, use_resource):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x, y = v1.placeholder(tf.float32, [], "x"), v1.placeholder(tf.float32, [], "y")
        gain = v1.Variable(2.0, name="gain", use_resource=use_resource)
        local = v1.Variable(5.0, collections=[v1.GraphKeys.LOCAL_VARIABLES], name="local", use_resource=use_resource)
        tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0)
        main_op = tf.group(gain.assign_add(5.0), v1.local_variables_initializer(), v1.tables_initializer())
        signature = v1.saved_model.predict_signature_def({"x": x, "y": y}, {"z": x * gain + y * local.assign_add(1)})
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(tmp_path / "model"))
        builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": signature}, main_op=main_op)
        builder.save()
    model = spool.load(tmp_path / "model")
    assert [model(x=100, y=1), model(x=100, y=1), dict(model.variables)] == [706, 707, {"gain": 7, "local": 7}]
    model.reset_variables()
    assert model(x=100, y=1) == 706
    with pytest.raises(TypeError, match="does not say how its inputs were ordered"):
        model(100, 1)
