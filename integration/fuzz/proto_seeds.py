"""The seeds that are protos. Each kind of id has its own first letter, for pipeline_mutator.cc."""

from collections.abc import Sequence
from typing import Any

from apache_beam.portability.api import beam_runner_api_pb2 as api
from apache_beam.portability.api import schema_pb2

CODERS = {
    "cb": ["bytes"],
    "ct": ["bool"],
    "cg": ["global_window"],
    "ci": ["interval_window"],
    "co": ["pickled_python"],
    "ck": ["kv", "cb", "co"],
    "cx": ["kv", "cb", "ct"],
    "cc": ["kv", "cb", "cx"],
}
CAPABILITIES = [
    "beam:coder:state_backed_iterable:v1",
    "beam:transform:sdf_truncate_sized_restrictions:v1",
    "joist:protocol:compact_chunks:v1",
    "joist:transform:merge_packs:v1",
]


def schema() -> bytes:
    """One that converts to TypedRow of coders_fuzzer.cc."""

    def row(*types: dict[str, Any]) -> dict[str, Any]:
        return {"fields": [{"name": "abcdef"[i], "type": each} for i, each in enumerate(types)]}

    stop = row({"atomic_type": "INT16"}, {"atomic_type": "STRING", "nullable": True})
    entries = {"key_type": {"atomic_type": "STRING"}, "value_type": {"atomic_type": "BYTE"}}
    fields = row(
        {"atomic_type": "INT64"},
        {"logical_type": {"representation": {"atomic_type": "FLOAT"}}},
        {"array_type": {"element_type": {"row_type": {"schema": stop}, "nullable": True}}},
        {"map_type": entries},
        {"logical_type": {"urn": "beam:logical_type:millis_instant:v1"}},
        {"atomic_type": "BOOLEAN", "nullable": True},
    )
    return bytes(schema_pb2.Schema(**fields).SerializeToString())


class Builder:
    """A pipeline that starts with an Impulse and a DoFn, whose output is `pairs`."""

    def __init__(self) -> None:
        self.pipeline = api.Pipeline()
        self.parts = self.pipeline.components
        for name, (kind, *components) in CODERS.items():
            self.parts.coders[name].spec.urn = f"beam:coder:{kind}:v1"
            self.parts.coders[name].component_coder_ids.extend(components)
        self.parts.environments["e1"].capabilities.extend(CAPABILITIES)
        self.parts.environments["e2"].urn = "beam:env:process:v1"
        self.parts.windowing_strategies["wg"].window_coder_id = "cg"
        self.pairs = self.pardo([self.add("beam:transform:impulse:v1", [], coder="cb")])

    def add(
        self,
        urn: str,
        inputs: Sequence[str],
        payload: bytes = b"",
        coder: str = "ck",
        windows: str = "wg",
    ) -> str:
        """Returns the id of the new transform's output."""
        number = len(self.parts.transforms)
        output = f"p{number}"
        self.pipeline.root_transform_ids.append(f"t{number}")
        transform = self.parts.transforms[f"t{number}"]
        transform.spec.urn = urn
        transform.spec.payload = payload
        transform.environment_id = "e1"
        transform.inputs.update({f"i{i}": each for i, each in enumerate(inputs)})
        transform.outputs["o"] = output
        self.parts.pcollections[output].coder_id = coder
        self.parts.pcollections[output].windowing_strategy_id = windows
        return output

    def pardo(
        self, inputs: Sequence[str], coder: str = "ck", windows: str = "wg", **payload: Any
    ) -> str:
        encoded = api.ParDoPayload(**payload).SerializeToString()
        return self.add("beam:transform:pardo:v1", inputs, encoded, coder, windows)


def flatten_and_combine(p: Builder) -> None:
    other = p.add("beam:transform:reshuffle:v1", [p.pardo([p.pairs], "cx")], coder="cx")
    flat = p.pardo([p.add("beam:transform:flatten:v1", [p.pairs, other])])
    groups = p.add("beam:transform:group_by_key:v1", [flat])
    combine = api.CombinePayload(accumulator_coder_id="co").SerializeToString()
    p.add("beam:transform:combine_grouped_values:v1", [groups], combine)
    composite = p.parts.transforms["tc"]
    composite.subtransforms.extend(p.pipeline.root_transform_ids[-2:])
    p.pipeline.root_transform_ids[-2:] = ["tc"]


def windows_and_side_inputs(p: Builder) -> None:
    firings: dict[str, Any] = {"early_firings": {"repeat": {"subtrigger": {"element_count": {}}}}}
    sessions = api.WindowingStrategy(
        window_coder_id="ci",
        merge_status="NEEDS_MERGE",
        environment_id="e2",
        trigger={"after_end_of_window": firings},
    )
    p.parts.windowing_strategies["ws"].CopyFrom(sessions)
    windowed = p.add("beam:transform:window_into:v1", [p.pairs], windows="ws")
    groups = p.add("beam:transform:group_by_key:v1", [windowed], windows="ws")
    side = api.SideInput(access_pattern={"urn": "beam:side_input:multimap:v1"})
    p.pardo([p.pairs, groups], side_inputs={"i1": side}, restriction_coder_id="co")


def state_and_changes(p: Builder) -> None:
    cell = api.StateSpec(map_spec={"key_coder_id": "cb", "value_coder_id": "co"})
    timers = {"f": api.TimerFamilySpec()}
    changes = p.pardo([p.pairs], "cc", state_specs={"s": cell}, timer_family_specs=timers)
    unique = p.add("joist:transform:deduplicate:v1", [changes], b"1000", "cc")
    p.add("joist:transform:group_changes:v1", [unique])


def scripted_stream(p: Builder) -> None:
    events = [
        {"element_event": {"elements": [{"encoded_element": b"\1k\1"}]}},
        {"watermark_event": {"new_watermark": 5}},
        {"processing_time_event": {"advance_duration": 5}},
    ]
    script = api.TestStreamPayload(coder_id="cx", events=events).SerializeToString()
    stream = p.add("beam:transform:teststream:v1", [], script)
    p.parts.pcollections[stream].is_bounded = api.IsBounded.UNBOUNDED
    p.add("beam:transform:group_by_key:v1", [stream])


def pipelines() -> list[bytes]:
    seeds = []
    for build in (flatten_and_combine, windows_and_side_inputs, state_and_changes, scripted_stream):
        builder = Builder()
        build(builder)
        seeds.append(builder.pipeline.SerializeToString(deterministic=True))
    return seeds
