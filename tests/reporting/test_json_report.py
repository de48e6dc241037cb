import json

from harness.reporting.json_report import render_json
from harness.reporting.result import RESULT
from tests.support.sample_results import HOSTILE, result, saying


def test_a_result_has_the_promised_fields():
    report = json.loads(render_json([result("not-run")]))
    promised = {
        **{"claim": "gain", "model": "medium", "ablation": None, "family": None, "n": 40},
        **{"verdict": "not-run", "estimate": 0.3, "reason": "its reason", "published": None},
    }
    assert report["format"] == 1
    assert promised.items() <= report["results"][0].items()
    assert len(report["results"][0]["interval"]) == 2


def test_results_can_be_read_back_whole():
    results = saying(HOSTILE)
    written = json.loads(render_json(results))["results"]
    assert list(map(RESULT.validate_python, written)) == list(results)


def test_provenance_names_each_input_once():
    shared = {"device": "cpu float32", "engine": "e", "libraries": "torch 2"}
    results = [
        result(inputs={"weights": "w1", "probes": "a@1 + b@2", **shared}),
        result(model="small", inputs={"weights": "w2", "probes": "a@1", **shared}),
        result("not-run", model="large"),
    ]
    provenance = json.loads(render_json(results))["provenance"]
    assert provenance.pop("versions")[1:] == ["torch 2"]
    assert provenance == {
        "weights": {"medium": "w1", "small": "w2"},
        "probes": ["a@1", "b@2"],
        "engine": ["e"],
        "device": ["cpu float32"],
    }
