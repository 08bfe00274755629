"""The fields of Meridian's protocol buffers that we read. Its own schema package would bring in TensorFlow."""

import math
from datetime import date
from functools import cache
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from calibration.core.base import Array
from calibration.formats.models import limits

Message = Any
MODEL_TYPE = "mmm.v1.model.meridian.MeridianModel"

PRIOR_FIELDS = {
    **{"knot_values": 1, "tau_g_excl_baseline": 2, "sigma": 15},
    **{"gamma_c": 7, "xi_c": 8, "gamma_n": 22, "xi_n": 23, "contribution_n": 36},
    **{"beta_m": 3, "eta_m": 5, "alpha_m": 9, "ec_m": 11, "slope_m": 13, "contribution_m": 32},
    **{"beta_rf": 4, "eta_rf": 6, "alpha_rf": 10, "ec_rf": 12, "slope_rf": 14, "contribution_rf": 33},
    **{"beta_om": 18, "eta_om": 20, "alpha_om": 24, "ec_om": 26, "slope_om": 28, "contribution_om": 34},
    **{"beta_orf": 19, "eta_orf": 21, "alpha_orf": 25, "ec_orf": 27, "slope_orf": 29, "contribution_orf": 35},
    **{"roi_m": 16, "roi_rf": 17, "mroi_m": 30, "mroi_rf": 31},
}
# Each field's number and type; a star marks a repeated one. On the wire an enum is an integer, and a map is pairs.
MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Kernel": {"data": (1, "Data"), "model": (2, "Any")},
    "Any": {"type_url": (1, "string"), "value": (2, "bytes")},
    "Data": {"points": (1, "*bytes"), "metadata": (2, "Metadata")},
    "Metadata": {
        "times": (1, "*Times"),
        "channels": (3, "*Channels"),
        "controls": (4, "*string"),
        "kpi_type": (5, "string"),
        "treatments": (6, "*string"),
        "currency": (7, "string"),
    },
    "Times": {"name": (1, "string"), "dates": (2, "*Date")},
    "Channels": {"name": (1, "string"), "channels": (2, "*string")},
    "Date": {"year": (1, "int32"), "month": (2, "int32"), "day": (3, "int32")},
    "Interval": {"start": (1, "Date"), "end": (2, "Date")},
    "Point": {
        "geo": (1, "Geo"),
        "interval": (2, "Interval"),
        "controls": (3, "*Named"),
        "media": (4, "*Media"),
        "kpi": (5, "Kpi"),
        "reach": (6, "*Reach"),
        "treatments": (7, "*Named"),
    },
    "Geo": {"name": (1, "string"), "whole_population": (2, "int64"), "population": (3, "double")},
    "Named": {"name": (1, "string"), "value": (2, "double")},
    "Media": {"name": (1, "string"), "metric": (2, "Named"), "spend": (4, "double")},
    "Reach": {"name": (1, "string"), "reach": (2, "int64"), "frequency": (3, "double"), "spend": (4, "double")},
    "Kpi": {"revenue": (2, "KpiValue"), "non_revenue": (3, "KpiValue")},
    "KpiValue": {"value": (1, "double"), "revenue_per_kpi": (2, "double")},
    "Model": {"version": (2, "string"), "spec": (3, "Spec"), "inference": (14, "Inference"), "priors": (18, "Priors")},
    "Inference": {"posterior": (3, "bytes")},
    "Spec": {
        "effects_distribution": (1, "int32"),
        "hill_before_adstock": (2, "bool"),
        "max_lag": (3, "uint32"),
        "window_mask_m": (9, "Tensor"),
        "window_mask_rf": (10, "Tensor"),
        "holdout_mask": (11, "Tensor"),
        "per_capita_mask_c": (12, "Tensor"),
        "paid_prior_type": (13, "int32"),
        "per_capita_mask_n": (14, "Tensor"),
        "prior_type_m": (17, "int32"),
        "prior_type_rf": (18, "int32"),
        "prior_type_om": (19, "int32"),
        "prior_type_orf": (20, "int32"),
        "prior_type_n": (21, "int32"),
        "adstock": (23, "string"),
        "adstocks": (24, "Words"),
        "baselines": (25, "*Baseline"),
        "saturation": (26, "string"),
        "saturations": (27, "Words"),
        "window_m": (30, "Ranges"),
        "window_rf": (31, "Ranges"),
        "holdout": (32, "Ranges"),
        "per_capita_c": (33, "*string"),
        "per_capita_n": (34, "*string"),
        "named_baselines": (35, "*NamedBaseline"),
        "nonnegative_baseline": (37, "bool"),
        "changepoints": (38, "*bytes"),
    },
    "Words": {"pairs": (1, "*Word")},
    "Word": {"key": (1, "string"), "value": (2, "string")},
    "Baseline": {"value": (1, "float"), "function": (2, "int32")},
    "NamedBaseline": {"key": (1, "string"), "value": (2, "Baseline")},
    "Ranges": {"common": (1, "Intervals"), "own": (2, "NamedRanges"), "resolved": (4, "NamedRanges")},
    "Intervals": {"intervals": (1, "*Interval")},
    "NamedRanges": {"entries": (1, "*NamedRange")},
    "NamedRange": {"names": (1, "*string"), "intervals": (2, "*Interval")},
    "Priors": {name: (number, "Distribution") for name, number in PRIOR_FIELDS.items()},
    "Distribution": {"kind": (1, "string"), "parameters": (2, "*Parameter")},
    "Parameter": {"key": (1, "string"), "value": (2, "Value")},
    "Value": {
        "scalar": (1, "float"),
        "integer": (2, "int32"),
        "distribution": (6, "Distribution"),
        "bijector": (7, "Distribution"),
        "list": (8, "Values"),
        "tensor": (10, "Tensor"),
    },
    "Values": {"values": (1, "*Value")},
    "Tensor": {
        "dtype": (1, "int32"),
        "shape": (2, "Shape"),
        "content": (4, "bytes"),
        "floats": (5, "*float"),
        "doubles": (6, "*double"),
        "integers": (7, "*int32"),
        "longs": (10, "*int64"),
        "booleans": (11, "*bool"),
    },
    "Shape": {"dims": (2, "*Dim")},
    "Dim": {"size": (1, "int64")},
}
TENSOR_TYPES = {1: "<f4", 2: "<f8", 3: "<i4", 4: "u1", 5: "<i2", 6: "i1", 9: "<i8", 10: "?"}


@cache
def _classes() -> dict[str, Any]:
    field_type = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="meridian_subset.proto", package="subset")
    for message_name, fields in MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, written) in fields.items():
            kind = written.removeprefix("*")
            label = field_type.LABEL_OPTIONAL if kind == written else field_type.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            if kind in MESSAGES:
                field.type, field.type_name = field_type.TYPE_MESSAGE, f".subset.{kind}"
            else:
                field.type = field_type.Type.Value(f"TYPE_{kind.upper()}")
    classes = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
    return {name: classes[f"subset.{name}"] for name in MESSAGES}


def parse(message_name: str, content: bytes) -> Message:
    return _classes()[message_name].FromString(content)


def day_of(message: Message) -> date:
    return date(message.year, message.month, message.day)


def array_of(tensor: Message) -> Array:
    shape = [dim.size for dim in tensor.shape.dims]
    limits.at_most(math.prod(shape), limits.ROWS, "values in one setting")
    if tensor.content:
        return np.frombuffer(tensor.content, TENSOR_TYPES[tensor.dtype]).astype(float).reshape(shape)
    listed = np.array([*tensor.floats, *tensor.doubles, *tensor.integers, *tensor.longs, *tensor.booleans], dtype=float)
    # A short list stands for one whose last value repeats.
    return np.pad(listed, (0, math.prod(shape) - len(listed)), mode="edge").reshape(shape)
