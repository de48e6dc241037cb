import json

import pytest

from harness import InputError, read_results
from harness.reporting.json_report import render_json
from harness.reporting.result import Run
from tests.support.floats import near
from tests.support.sample_results import HOSTILE, result, run_saying


def test_a_result_has_the_promised_fields():
    report = json.loads(render_json(Run([result("not-run", quantity="gain", unit="nats")])))
    promised = {
        **{"claim": "gain", "model": "medium", "ablation": None, "family": None, "n": 40},
        **{"verdict": "not-run", "reason": "its reason", "published": None},
        **{"quantity": "gain", "unit": "nats", "clusters": 40},
    }
    assert report["format"] == 2
    assert promised.items() <= report["results"][0].items()
    assert len(report["results"][0]["interval"]) == 2


def test_results_can_be_read_back_whole(tmp_path):
    (file := tmp_path / "results.json").write_text(render_json(run_saying(HOSTILE)))
    assert read_results(file) == near(run_saying(HOSTILE))


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format": 3}', "needs a newer"), ("{", "Expecting"), ('{"format": 2}', "key results")],
)
def test_a_file_that_cannot_be_read_is_explained(tmp_path, text, cause):
    (file := tmp_path / "results.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_results(file)


def test_provenance_names_each_input_once():
    shared = {"device": "cpu float32", "engine": "e", "libraries": "torch 2"}
    results = [
        result(inputs={"weights": "w1", "probes": "a@1 + b@2", **shared}),
        result(model="small", inputs={"weights": "w2", "probes": "a@1", **shared}),
        result("not-run", model="large"),
    ]
    provenance = json.loads(render_json(Run(results)))["provenance"]
    assert provenance.pop("versions")[1:] == ["torch 2"]
    assert provenance == {
        "weights": {"medium": "w1", "small": "w2"},
        "probes": ["a@1", "b@2"],
        "engine": ["e"],
        "device": ["cpu float32"],
    }
