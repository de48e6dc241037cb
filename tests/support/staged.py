"""A stand-in for ``Model`` that has no weights: its measurements are those of a ``World``."""

from functools import cache

import numpy as np
import wordfreq

from claims.words import lexicon, zipf
from harness import Ablate, Head, Hold, Intact, Patch, Steer, Values
from harness.digest import fingerprint
from harness.engine.interventions import Both
from harness.engine.metrics import Measurement
from harness.engine.sites import Shape
from harness.probes.tokenise import Row

from .words import word_tokenizer
from .worlds import PARTNER

LAYERS, POSITIONS = 24, 7
NOISE = 0.02


@cache
def vocabulary(answers):
    kinds = {"hedges": lexicon("hedges"), "boosters": lexicon("boosters"), "answers": answers}
    words = sorted(set(wordfreq.top_n_list("en", 6000)).union(*kinds.values()))
    tokenizer = word_tokenizer(words)
    forms = [token[1:] for token in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))]
    return tokenizer, {kind: np.isin(forms, list(members)) for kind, members in kinds.items()}


@cache
def noise(prompt):
    """Standard normal draws that depend on the prompt alone."""
    return np.random.default_rng(int(fingerprint(prompt), 16)).normal(size=1024)


@cache
def draws(probes):
    return np.array([noise(probe.prompt) for probe in probes])


@cache
def closeness(probes):
    """From -1/2 to 1/2: how alike in frequency each row's answers are."""
    return np.array([0.5 - min(1, abs(zipf(p.target) - zipf(p.foil))) for p in probes])


def family_of(probes):
    """Item labels begin with the family, and those of whole answers go on with "span"."""
    family, kind, *_ = probes.items[0].split("-")
    return family, kind == "span"


class StagedModel:
    """Head ``n`` of a layer writes to coordinate ``n`` of the residual stream."""

    def __init__(self, world, answers, step=None, tuned=False):
        self.world, self.step, self.tuned = world, step, tuned
        self.tokenizer, self._is = vocabulary(answers)
        self.shape = Shape(LAYERS, world.heads, 1, world.heads, 1024, len(self.tokenizer))
        self._lead = np.eye(world.heads)[world.lead.number]
        self._unembedding = np.array([self._word_scores(n) for n in range(world.heads)])

    def _word_scores(self, number):
        is_lead = number == self.world.lead.number
        seed = (1, self.world.taste) if is_lead else (2, number)
        raised = self.world.lead_words if is_lead else self.world.others_words
        raised = raised | (self.world.partner_words if number == PARTNER.number else {})
        scores = np.random.default_rng(seed).normal(size=len(self.tokenizer))
        return scores + sum(size * self._is[kind] for kind, size in raised.items())

    def _intact(self, probes):
        """It is overconfident, so that a gain improves its calibration."""
        return self.world.intact + 2 * draws(probes)[:, 0]

    def _gain(self, probes, head, first_token=False):
        world, (family, is_span) = self.world, family_of(probes)
        named = world.gains | world.in_family.get(family, {})
        named |= world.in_spans.get(family, {}) if is_span and not first_token else {}
        size = named.get(head, -world.slope.get(family, 0) * head.number)
        size *= 1 if self.step is None else world.growth(head, self.step)
        size *= world.tuning.get(family, 1) if self.tuned else 1
        if world.only_rescales:
            return size * self._intact(probes)
        own_noise = draws(probes)[:, 10 + head.layer * world.heads + head.number]
        return size * (1 + world.frequency_matching * closeness(probes)) + NOISE * own_noise

    def _change(self, probes, change, first_token=False):
        """What an intervention adds to each row's logit difference."""
        world, (family, _) = self.world, family_of(probes)
        wiggle = NOISE * draws(probes)[:, 1]
        match change:
            case Ablate():
                gain = sum(self._gain(probes, head, first_token) for head in change.heads)
                gain *= {"all": 1, "first-half": world.from_first_half}[change.positions]
                return gain * world.by_kind.get(change.kind, 1) * (1 - change.factor)
            case Both(first=first, second=Hold(layer=layer)):
                return self._change(probes, first) * (1 - world.through.get(layer, 0)) + wiggle
            case Both(first=first, second=second):
                return self._change(probes, first) + self._change(probes, second)
            case Steer(site=site) if site.name == "z":
                return world.from_constant * self._gain(probes, Head(site.layer, *site.heads))
            case Steer(vector=vector):
                steered = world.steering.get(family, 0) * self._lead @ vector.array
                return world.fragility * np.linalg.norm(vector.array) - steered * (1 + wiggle)
            case Patch(sites=sites) if sites[0].name == "z":
                return wiggle - world.reverse_patch
            case Patch(sites=(site,)):
                return (site.layer >= world.routes[family]) + wiggle
        return np.zeros(len(probes))

    def logit_diff_change(self, probes, interventions):
        return np.array([self._change(probes, change) for change in interventions])

    def measure(self, probes, interventions, *, metrics, reference=None):
        def measured(intervention):
            intact, change = self._intact(probes), self._change(probes, intervention)
            first = "first_token_diff" in metrics and self._change(probes, intervention, True)
            values = {
                "logit_diff": intact + change,
                "first_token_diff": intact + first,
                "target_logprob": self.world.target_logprob * change - 3,
                "entropy": self.world.entropy * change + 3,
                "prob_diff": np.tanh((intact + change) / 2),
                "top_token": intact + change > 0,
                "top_is_target": intact + change > 0,
            }
            chosen = {name: values[name] for name in metrics}
            return Measurement(chosen, probes.items, intact=intervention == Intact())

        return list(map(measured, interventions))

    def divergence(self, probes, interventions):
        return Values(self.logit_diff_change(probes, interventions) ** 2, probes.items, "KL")

    def token_mass(self, probes, interventions, groups):
        mass = sum(size * self._is[kind] for kind, size in self.world.mass.items())
        falls = [mass[group].mean() for group in groups]
        return self.logit_diff_change(probes, interventions)[..., None] * falls - 5

    def logit_lens(self, probes, interventions):
        left = np.linspace(1, self.world.left_at_last_layer, LAYERS)
        changes = self.logit_diff_change(probes, interventions)[..., None]
        return self._intact(probes)[:, None] + changes * left

    def generate(self, probes, interventions, *, tokens, top_p):
        def text(probe, change):
            hedges = noise(probe.prompt)[2] < 2 * self.world.hedging * change
            is_right = noise(probe.prompt)[3] < 2 * self.world.accuracy * change
            answer = (probe.foil, probe.target)[int(is_right)] * (family_of(probes)[0] != "hedging")
            return " Perhaps," * int(hedges) + answer + "."

        changes = self.logit_diff_change(probes, interventions)
        return [list(map(text, probes, row, strict=True)) for row in changes]

    def activations(self, probes, sites, intervention=None, *, positions="last"):
        heads = getattr(intervention, "heads", ())
        kept = (
            {"all": slice(None), "last": [-1]}[positions]
            if isinstance(positions, str)
            else positions
        )
        size = 2 * POSITIONS * self.shape.width
        points = draws(probes)[:, -size:].reshape(len(probes), 2, POSITIONS, -1)
        read = dict.fromkeys(["resid_pre", "resid_post"], self._residual)
        read["attn_out"] = self._attention_output
        return [list(read[site.name](points, site.layer, heads)[:, kept]) for site in sites]

    def _attention_output(self, points, _, ablated):
        is_active = ~np.isin(range(self.world.heads), [head.number for head in ablated])
        return (1 + NOISE * points[:, 0]) * is_active

    def _residual(self, points, layer, ablated):
        """Each prompt drifts along a line of its own, and wobbles about it."""
        world = self.world
        drift = points[:, 0, :1] * np.linspace(3, 4, POSITIONS)[:, None]
        path = drift + 0.2 * points[:, 1] * (world.wobble if ablated else 1)
        shrinking = bool(ablated) * world.shrinking + sum(
            0.001 * ((head.number + 4) % 16 - 8) + world.own_shrinking * (head in world.gains)
            for head in ablated
        )
        widths = np.exp(-np.arange(world.heads) / (3 if layer == world.narrowest else 1000))
        return path * widths * np.exp(-shrinking)

    def project(self, vectors, tokens=slice(None)):
        return (np.atleast_2d(vectors) @ self._unembedding)[:, tokens]

    def tokenise(self, probes):
        prompts = (tuple(map(int, 1000 * abs(row[:POSITIONS]))) for row in draws(probes))
        return [Row(prompt, corrupt=prompt, has_bos=True) for prompt in prompts]

    def encoded_apart(self, probes):
        return []

    def folded_constant(self, site):
        return np.ones(1)

    def weights_digest(self):
        return str(self.step).encode()

    def provenance(self):
        return {"weights": "staged"}
