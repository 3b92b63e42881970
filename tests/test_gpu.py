"""With no GPU, torch's CPU stands in for one, so that the GPU's code still runs."""

import csv
import io
import json

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge

from kflows_cli import Forecaster, KflowsError, gpu
from kflows_cli.errors import SolveError
from kflows_cli.kernels import gpu_gram
from kflows_cli.kernels.gram import cross_matrix, kernel_product
from kflows_cli.kernels.kernel import Kernel
from kflows_cli.kernels.pairs import Points
from kflows_cli.kernels.term import TERMS
from kflows_cli.learning.start import extent_of, random_kernel
from kflows_cli.regression.solve import solve_weights
from tests.series import henon, write_csv

REAL = torch.cuda.is_available()
needs_a_gpu = pytest.mark.skipif(not REAL, reason="needs a GPU")
WINDOWS = np.random.default_rng(0).normal(size=(1100, 3))
TARGETS = np.sin(WINDOWS[:, :2])


@pytest.fixture
def sent(monkeypatch):
    """The arrays that went to the device."""
    if not REAL:
        monkeypatch.setattr(gpu, "TORCH_DEVICE", "cpu")
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (10**9, 10**9))
    arrays = []
    monkeypatch.setattr(gpu_gram, "to_gpu", lambda array: arrays.append(array) or gpu.to_gpu(array))
    monkeypatch.setattr(gpu_gram, "BAND_ENTRIES", 300_000)
    return arrays


@pytest.mark.parametrize("name", list(TERMS))
def test_each_term_is_the_cpus(name, sent):
    kernel = random_kernel([name], extent_of(WINDOWS), np.random.default_rng(0))
    expected = cross_matrix(kernel, WINDOWS[::-1], Points(WINDOWS))
    assert not sent
    with gpu.using_device("cuda"):
        found = cross_matrix(kernel, WINDOWS[::-1], Points(WINDOWS))
    assert sent
    np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-11)


@pytest.mark.filterwarnings("ignore:Singular matrix")
@pytest.mark.parametrize(
    ("name", "theta", "theirs"),
    [
        ("gaussian", {"width": 2.0}, {"kernel": "rbf", "gamma": 1 / 8}),
        ("sigmoid", {"gain": 1e-3, "offset": 0.1}, {"kernel": "sigmoid", "gamma": 1e-3, "coef0": 0.1}),
    ],
)
def test_the_regressor_is_scikit_learns(name, theta, theirs, sent):
    kernel, points = Kernel({name: 1.0}, {name: theta}), Points(WINDOWS)
    with gpu.using_device("cuda"):
        weights, _ = solve_weights(kernel, points, TARGETS, 0.05)
        predicted = kernel_product(kernel, WINDOWS + 0.1, points, weights)
    assert sent
    expected = KernelRidge(alpha=0.05, **theirs).fit(WINDOWS, TARGETS).predict(WINDOWS + 0.1)
    np.testing.assert_allclose(predicted, expected, atol=1e-9)


def test_a_ridge_lost_in_rounding_is_an_error(sent):
    kernel = Kernel({"polynomial": 1.0}, {"polynomial": {"gain": 1e5, "offset": 1e5, "degree": 2}})
    with gpu.using_device("cuda"), pytest.raises(SolveError, match="--lambda1"):
        solve_weights(kernel, Points(WINDOWS), TARGETS, 0.05)


@pytest.mark.parametrize("settings", [{"lambda2": 0.01}, {"lambda2": 0}, {"lambda1": 0, "method": "rbf"}])
def test_both_devices_learn_one_kernel_and_predict_alike(settings, sent, tmp_path):
    past, later = np.split(henon(2200), 2)
    settings = settings | ({"iterations": 16} if "lambda2" in settings else {})
    expected = Forecaster(delay=1, **settings).fit(past)
    found = Forecaster(delay=1, device="cuda", **settings).fit(past)
    assert sent
    assert found.model_.kernels == expected.model_.kernels
    np.testing.assert_allclose(found.predict(later), expected.predict(later), atol=1e-6)
    found.save(tmp_path / "model.h5")
    sent.clear()
    np.testing.assert_allclose(
        Forecaster.load(tmp_path / "model.h5").predict(later)[1:], later[1:], atol=1e-3
    )
    assert not sent


def test_a_matrix_too_large_for_the_gpu_is_refused_before_learning(sent):
    with pytest.raises(KflowsError, match=r"320 GB on the GPU.*--centres"):
        Forecaster("sparse-kf", device="cuda").fit(np.sin(np.arange(199_850.0)))
    assert not sent


def test_running_out_of_memory_is_explained_and_leaves_the_cpu_in_use(sent):
    with pytest.raises(KflowsError, match="--device cpu"), gpu.using_device("cuda"):
        raise torch.cuda.OutOfMemoryError
    assert not gpu.worth_gpu(10**9)


def test_an_unknown_device_is_an_error():
    with pytest.raises(KflowsError, match="Choose from: cpu, cuda"):
        Forecaster("linear", device="gpu").fit(henon(50))


@pytest.mark.parametrize("command", ["train", "cv"])
def test_asking_for_a_gpu_that_is_not_there_writes_nothing(command, kflows, tmp_path):
    asked = (command, "--system", "Henon", "--device", "cuda")
    assert "--device cpu" in kflows(*asked, status=1, env={"CUDA_VISIBLE_DEVICES": ""}).stderr
    assert not list(tmp_path.iterdir())


def test_the_slurm_executor_refuses_a_gpu(kflows):
    assert (
        "local executor" in kflows("cv", "--all", "--executor", "slurm", "--device", "cuda", status=2).stderr
    )


@needs_a_gpu
def test_the_commands_give_the_cpus_scores(kflows, tmp_path):
    write_csv(tmp_path / "past.csv", henon(2400))
    write_csv(tmp_path / "later.csv", henon(1200, start=(0.2, 0.1)))
    scores = {}
    for device in gpu.DEVICES:
        common = ("--data", "past.csv", "--method", "trained-rbf", "--device", device)
        kflows("train", *common, "-o", "model.h5")
        kflows("cv", *common, "-o", device)
        alone = kflows("evaluate", "model.h5", "--data", "later.csv", "--json", "--device", device).stdout
        (row,) = csv.DictReader(io.StringIO(kflows("report", device, "--format", "csv").stdout))
        scores[device] = [json.loads(alone)["smape"], float(row["smape"]), float(row["cv_smape_mean"])]
    assert scores["cuda"] == pytest.approx(scores["cpu"], rel=1e-8)
