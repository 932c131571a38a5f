"""What the C++ test pipelines ask Beam's Python expansion service for."""

# Beam finds nullable fields only in the older spelling.
# ruff: noqa: UP045
# mypy: allow-subclassing-any

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Optional

import apache_beam as beam
from apache_beam.portability.api import external_transforms_pb2
from apache_beam.transforms import window


class Sale(NamedTuple):
    """Unlike the C++ struct, in the order and the width of its fields."""

    coupon: Optional[str]
    cents: int
    till: float
    item: str


class Label(NamedTuple):
    item: str
    cents: str


class Words(NamedTuple):
    words: Sequence[str]


for row_type in (Sale, Label, Words):
    beam.coders.registry.register_coder(row_type, beam.coders.RowCoder)


class SplitByPrice(beam.PTransform):
    def __init__(self, surcharge: int) -> None:
        self.surcharge = surcharge

    def expand(self, inputs: dict[str, Any]) -> dict[str, Any]:
        surcharge = self.surcharge
        limit = beam.pvalue.AsSingleton(inputs["limit"])
        sales = inputs["sales"] | beam.Map(
            lambda sale: Sale(sale.coupon, sale.cents + surcharge, 1.0, sale.item)
        ).with_output_types(Sale)
        dear = sales | "Dear" >> beam.Filter(lambda sale, most: sale.cents > most, limit)
        return {
            "cheap": sales | "Cheap" >> beam.Filter(lambda sale, most: sale.cents <= most, limit),
            "dear": dear | beam.Map(lambda sale: sale.item).with_output_types(str),
            "unused": sales,
        }


class Suffix(beam.PTransform):
    def __init__(self, suffix: str) -> None:
        self.suffix = suffix

    def expand(self, texts: Any) -> Any:
        return texts | beam.Map(lambda text, end: text + end, self.suffix).with_output_types(str)


def raw_suffix(_transform: object, payload: bytes, _context: object) -> Suffix:
    return Suffix(payload.decode())


def configured_suffix(_transform: object, payload: Any, _context: object) -> Suffix:
    return Suffix(beam.coders.RowCoder(payload.schema).decode(payload.payload).suffix)


beam.PTransform.register_urn("test:raw_suffix", bytes, raw_suffix)
beam.PTransform.register_urn(
    "test:suffix", external_transforms_pb2.ExternalConfigurationPayload, configured_suffix
)


class WindowByLength(beam.PTransform):
    def expand(self, words: Any) -> Any:
        stamp = beam.Map(lambda word: window.TimestampedValue(word, len(word)))
        return words | stamp.with_output_types(str) | beam.WindowInto(window.FixedWindows(2))


class JoinEachWindow(beam.PTransform):
    def expand(self, words: Any) -> Any:
        groups = words | beam.WithKeys("all") | beam.GroupByKey() | beam.Values()
        return groups | beam.Map(lambda group: " ".join(sorted(group))).with_output_types(str)


class SplitIntoRows(beam.PTransform):
    def expand(self, lines: Any) -> Any:
        return lines | beam.Map(lambda line: Words(line.split())).with_output_types(Words)


class Identity(beam.PTransform):
    def expand(self, texts: Any) -> Any:
        return texts


class Untyped(beam.PTransform):
    def expand(self, texts: Any) -> Any:
        return texts | beam.Map(lambda text: text).with_output_types(Any)


class Lengths(beam.PTransform):
    def expand(self, texts: Any) -> Any:
        return texts | beam.Map(len).with_output_types(int)


class TwoOutputs(beam.PTransform):
    def expand(self, texts: Any) -> dict[str, Any]:
        return {"upper": texts | beam.Map(str.upper), "lower": texts | beam.Map(str.lower)}


class Refuses(beam.PTransform):
    def expand(self, _texts: Any) -> Any:
        raise ValueError("no expansion today")


class Fails(beam.PTransform):
    def expand(self, texts: Any) -> Any:
        def fail(text: str) -> Iterator[str]:
            raise ValueError("no element today")

        return texts | beam.FlatMap(fail)


class OddWindows(window.NonMergingWindowFn):
    def assign(self, _context: object) -> list[Any]:
        return [window.IntervalWindow(1, 2)]

    def get_window_coder(self) -> Any:
        return beam.coders.coders.IntervalWindowCoder()


class OddlyWindowed(beam.PTransform):
    def expand(self, texts: Any) -> Any:
        return texts | beam.WindowInto(OddWindows())


class PriceAsText(beam.PTransform):
    def expand(self, sales: Any) -> Any:
        return sales | beam.Map(lambda sale: Label(sale.item, "free")).with_output_types(Label)


class UntypedPrice(beam.PTransform):
    def expand(self, sales: Any) -> Any:
        return sales | beam.Select(
            item="item", cents=lambda sale: sale.cents if sale.coupon else "free"
        )


class Overpriced(beam.PTransform):
    def expand(self, sales: Any) -> Any:
        return sales | beam.Map(lambda sale: Sale(None, 2**40, 0.0, "gem")).with_output_types(Sale)
