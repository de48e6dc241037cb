"""The model that users and claims talk to."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

import numpy as np
import torch
from numpy.typing import ArrayLike

from harness.arguments import as_list_of, as_whole_numbers, explaining_arguments
from harness.engine.activations import Activations, LogitLens
from harness.engine.arithmetic import in_full_precision
from harness.engine.batching import Budget
from harness.engine.cache import Cache
from harness.engine.edits import Folded, Vector
from harness.engine.failures import explaining_memory
from harness.engine.generation import Generation, continuation
from harness.engine.interventions import Intact, Intervention
from harness.engine.memory import release_memory, reuse_memory
from harness.engine.metrics import Measurement, Measurements
from harness.engine.own_metrics import MetricsLike, OwnMetrics, parse_metrics
from harness.engine.positions import Positions, PositionsLike, parse_positions
from harness.engine.reading import Reading, to_numpy
from harness.engine.request import Request, listed, require_probes
from harness.engine.runner import Runner, engine_digest, library_versions
from harness.engine.scores import Divergence, Scores, TokenMass
from harness.engine.settings import Settings
from harness.engine.sites import Site, parse_sites
from harness.engine.source import Source
from harness.engine.transforms import require_key
from harness.errors import InputError
from harness.probes import Probe, Probes
from harness.probes.tokenise import Row, Tokeniser
from harness.values import Values

# Model code takes seconds to import, which a fully cached run is spared.
lazy from harness.engine import loading

Interventions = Iterable[Intervention]


class Model:
    """Every method returns one value per probe, in file order, whatever else is in the call."""

    def __init__(self, source: Source, settings: Settings, cache: Cache | None) -> None:
        self.source, self.settings = source, settings
        self.shape, self.tokenizer = source.shape, source.tokenizer
        self.runner = Runner(source, settings.arithmetic, self._load, cache)
        self.on_probes: Callable[[Probes], None] | None = None
        self.before_loading: Callable[[], None] | None = None
        self._tokeniser = tokeniser = Tokeniser(
            lambda texts: self.tokenizer(texts, add_special_tokens=False, verbose=False).input_ids,
            partial(self.tokenizer.decode, clean_up_tokenization_spaces=False),
            self.tokenizer.bos_token_id,
            self.tokenizer.eos_token_id,
            settings.bos,
            {id_ for id_, added in self.tokenizer.added_tokens_decoder.items() if added.special},
            self.shape.context,
            self.shape.vocabulary,
            source.context_cause,
        )
        self._rows = lru_cache(maxsize=32)(tokeniser.rows)
        self._annotated = lru_cache(maxsize=32)(self._annotate)
        self.encoded_apart: Callable[[tuple[Probe, ...]], list[Probe]]
        self.encoded_apart = lru_cache(maxsize=32)(tokeniser.encoded_apart)
        self._output = Site("resid_post", self.shape.layers - 1)
        self._loaded: loading.Loaded | None = None
        self._refusal: str | None = None

    @explaining_arguments
    def measure(
        self,
        probes: Probes,
        interventions: Interventions,
        *,
        metrics: MetricsLike = ("logit_diff", "target_logprob", "entropy"),
        reference: Probes | None = None,
        key: str | None = None,
    ) -> Measurements:
        """Score the answers under each intervention, at each prompt's real last token.

        Args:
            probes: The `Probes` to measure.
            interventions: A list of interventions. There is a measurement for each.
            metrics: Names from `METRICS`, or functions of the logits and the probe that return a
                number. A dict gives such functions their names.
            reference: Serves ablations that have none of their own. By default it is the set that
                the probes were cut from.
            key: Text that says all that those functions depend on. They are cached only with one.
        """
        (built_in, functions), interventions = parse_metrics(metrics), listed(interventions)
        own = OwnMetrics(functions, require_key(key))
        request = self._request(probes, interventions, reference)
        request.rows = own.tagged(request.rows, probes)
        results = self._read(Scores(self._output, built_in, own), request)
        measurements = (
            Measurement(
                dict(zip((*built_in, *functions), map(np.ravel, result), strict=True)),
                probes.items,
                intact=intervention == Intact(),
            )
            for intervention, result in zip(interventions, results, strict=True)
        )
        return Measurements(measurements, probes, interventions)

    @explaining_arguments
    def logit_diff_change(self, probes: Probes, interventions: Interventions) -> Values:
        """``[intervention, probe]``: the logit difference, minus the intact model's.

        Args:
            probes: The `Probes` to measure.
            interventions: A list of interventions.
        """
        runs = [Intact(), *listed(interventions)]
        intact, *others = self.measure(probes, runs, metrics=["logit_diff"])
        changed = np.reshape([other.logit_diff for other in others], (len(others), len(probes)))
        return (changed - intact.logit_diff).named("change in logit difference", "logits")

    @explaining_arguments
    def divergence(self, probes: Probes, interventions: Interventions) -> Values:
        """``[intervention, probe]``: KL from the intact model, per token of the target.

        Args:
            probes: The `Probes` to measure.
            interventions: A list of interventions.
        """
        table = self._table(Divergence(self._output), probes, interventions, 1)[..., 0]
        return Values(table, probes.items, "KL divergence from the intact model", "nats")

    @explaining_arguments
    def token_mass(
        self, probes: Probes, interventions: Interventions, groups: Iterable[Iterable[int]]
    ) -> np.ndarray:
        """``[intervention, probe, group]``: log-probability that the next token is in a group.

        Args:
            probes: The `Probes` to measure.
            interventions: A list of interventions.
            groups: A list of lists of token ids.
        """
        groups = as_list_of(Iterable, "a list of lists of token ids", groups=groups)  # type: ignore[type-abstract]
        distinct = tuple(tuple(sorted(set(self._token_ids(groups=group)))) for group in groups)
        if not (distinct and all(distinct)):
            raise InputError("token_mass needs groups of at least one token id each.")
        return self._table(TokenMass(self._output, distinct), probes, interventions, len(distinct))

    @explaining_arguments
    def logit_lens(self, probes: Probes, interventions: Interventions) -> np.ndarray:
        """``[intervention, probe, layer]``: first-token logit difference after each block.

        Args:
            probes: The `Probes` to measure.
            interventions: A list of interventions.
        """
        sites = tuple(Site("resid_post", layer) for layer in range(self.shape.layers))
        return self._table(LogitLens(sites), probes, interventions, len(sites))

    @explaining_arguments
    def activations(
        self,
        probes: Probes,
        sites: Iterable[Site],
        intervention: Intervention = Intact(),  # noqa: B008 (a frozen value)
        *,
        positions: PositionsLike = "last",
    ) -> list[list[np.ndarray]]:
        """For each site and probe, ``[position, width]``; ``[position, head, key]`` for a pattern.

        Args:
            probes: The `Probes` to read.
            sites: A list of sites.
            intervention: The one intervention under which they are read.
            positions: Where in the prompt: "all", "last", a name, or a list of indices and names.
        """
        reading = Activations(parse_sites(sites), parse_positions(positions))
        for site in reading.sites:
            site.check(self.shape)
        request = self._request(probes, [intervention], read_at=reading.positions)
        (result,) = self._read(reading, request)
        return [
            [reading.shaped(site, *pair) for pair in zip(request.rows, arrays, strict=True)]
            for site, arrays in zip(reading.sites, result, strict=True)
        ]

    @explaining_arguments
    def generate(
        self,
        probes: Probes,
        interventions: Interventions,
        *,
        tokens: int,
        top_p: float | None = None,
        seed: int = 0,
    ) -> list[list[str]]:
        """For each intervention and probe, the prompt's continuation up to any stop token.

        Args:
            probes: The `Probes` whose prompts are continued.
            interventions: A list of interventions.
            tokens: The most tokens to add, as a whole number.
            top_p: The probability mass to sample from, up to 1. Without it, the text is greedy.
            seed: A whole number that, with the prompt, fixes the sample.
        """
        reading = Generation(self._output, operator.index(tokens), top_p, operator.index(seed))
        request = self._request(probes, interventions)
        for probe, row in zip(probes, request.rows, strict=True):
            if reading.tokens_in(row) > self.shape.context:
                raise probe.refusal(f"{tokens} more tokens overrun the model's context")
        prompts = [row.prompt for row in request.rows]
        return [
            [continuation(self.source, *pair) for pair in zip(prompts, generated, strict=True)]
            for (generated,) in self._read(reading, request)
        ]

    @explaining_arguments
    def folded_constant(self, site: Site) -> np.ndarray:
        """``b_V + ln_bias @ W_V``: what folded-zero ablation leaves at a site.

        Args:
            site: A `Site` of z.
        """
        if not (isinstance(site, Site) and site.name == "z"):
            raise InputError(f'Only a Site("z", layer) has a folded constant, not {site!r:.60}.')
        site.check(self.shape)
        with self._computing():
            (z,) = self.runner.baseline(Folded(), [site.whole])
        return z[site.columns(self.shape)] if site.heads else z.copy()

    @explaining_arguments
    def project(self, vectors: ArrayLike, tokens: Iterable[int] | None = None) -> np.ndarray:
        """``[vector, token]``: residual directions as logits, centred over the vocabulary.

        Args:
            vectors: One vector as wide as the residual stream, or several as rows. They pass
                through the final norm's gain and the unembedding, but no scale or cap.
            tokens: The token ids to keep; by default all.
        """
        numbers, width = Vector.numbers(vectors), self.shape.width
        if numbers.shape[-1:] != (width,):
            raise InputError(f"project takes vectors of {width} numbers, not {numbers.shape}.")
        rows, columns = (
            numbers.reshape(-1, width),
            None if tokens is None else self._token_ids(tokens=tokens),
        )

        def compute() -> list[np.ndarray]:
            budget = self._load()
            parts = torch.tensor(rows).split(budget.distributions())
            scores = (to_numpy(budget.network.project(part)) for part in parts)
            return [row for s in scores for row in (s if columns is None else s[:, columns])]

        keys = [repr(Vector.of(vector)) for vector in rows]
        with self._computing():
            return np.array(self.runner.remember(("projection", columns), keys, compute))

    @explaining_arguments
    def tokenise(self, probes: Probes) -> list[Row]:
        """Each row's token ids, as `prompt`, `target`, `foil` and `corrupt`.

        Args:
            probes: The `Probes` to encode.
        """
        return self._rows(require_probes(probes))

    @explaining_arguments
    def weights_digest(self) -> bytes:
        """Equal for two checkpoints exactly when their weights are, wherever they came from."""

        def compute() -> list[np.ndarray]:
            if self.before_loading:
                self.before_loading()
            return [np.array(list(self.source.weights_digest()), dtype=float)]

        return bytes(self.runner.remember("weights", ["digest"], compute)[0].astype(np.uint8))

    @explaining_arguments
    def provenance(self) -> dict[str, str]:
        """What this model's values depend on, besides the probes and the interventions."""
        settings, versions = self.settings, library_versions().items()
        return {
            "weights": f"{self.source.fingerprint}{'' if settings.bos else ' without BOS'}",
            "device": settings.arithmetic,
            "engine": engine_digest(),
            "libraries": ", ".join(f"{name} {version}" for name, version in versions),
        }

    @explaining_arguments
    def unload(self) -> None:
        """Free stored weights; they load again when needed."""
        if self._loaded and self.source.can_reload:
            self._loaded = None
            release_memory()

    def _load(self, longest: int = 1) -> Budget:
        if self._refusal:
            raise InputError(self._refusal)
        if self._loaded is None:
            if self.before_loading:
                self.before_loading()
            try:
                self._loaded = loading.Loaded(self.source, self.settings)
            except InputError as error:
                self._refusal = str(error)  # Loading again would only take as long to fail.
                raise
            release_memory()
            reuse_memory()
        return self._loaded.budget_for(longest)

    @contextmanager
    def _computing(self) -> Iterator[None]:
        device = self.settings.device
        with in_full_precision(device), explaining_memory(self.source.name, device):
            yield

    def _annotate(self, probes: Probes, names: frozenset[str], template: bool) -> list[Row]:
        if not (names or template):
            return self._rows(probes)
        pairs = zip(probes, self._rows(probes), strict=True)
        return [self._tokeniser.annotated(probe, row, names, template) for probe, row in pairs]

    def _request(
        self,
        probes: Probes,
        interventions: Interventions,
        reference: Probes | None = None,
        read_at: Positions | None = None,
    ) -> Request:
        if self.on_probes:
            self.on_probes(require_probes(probes))
        return Request(probes, interventions, reference, read_at, self.shape, self._annotated)

    def _read(self, reading: Reading, request: Request) -> list[list[list[np.ndarray]]]:
        with self._computing():
            return self.runner.read(reading, request.rows, request.edit_sets)

    def _table(
        self, reading: Reading, probes: Probes, interventions: Interventions, width: int
    ) -> np.ndarray:
        results = self._read(reading, self._request(probes, interventions))
        return np.array(results, dtype=float).reshape(len(results), len(probes), width)

    def _token_ids(self, **named: Iterable[int]) -> list[int]:
        ids, size = as_whole_numbers(**named), self.shape.vocabulary
        if not all(0 <= token < size for token in ids):
            raise InputError(f"A token id is outside the model's 0 to {size - 1}.")
        return ids
