"""The model file: safetensors arrays, with a JSON tree that says how they fit together."""

import dataclasses
import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from viewknit import __version__
from viewknit.estimators.registry import METHODS
from viewknit.runtime import InputError, check_memory, replacing
from viewknit.runtime.state import RECORDS

FORMAT_VERSION = 1
TREE = "tree"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file. The file holds prepared training rows and ids."""
    name = type(model).__name__
    if not any(method.class_name == name and method.estimator is type(model) for method in METHODS):
        raise InputError(f"only viewknit's own estimators can be saved, not {name}")
    check_is_fitted(model)
    settings = model.get_params(deep=False)
    if isinstance(settings["random_state"], np.random.RandomState | np.random.Generator):
        settings["random_state"] = None
    state = {
        key: value
        for key, value in vars(model).items()
        if key not in settings and not key.startswith("_sklearn")
    }
    arrays: dict[str, np.ndarray] = {}
    tree = json.dumps(_encode({"settings": settings, "state": state}, arrays))
    arrays[TREE] = np.frombuffer(tree.encode(), np.uint8)
    header = {
        "format": "viewknit",
        "format_version": str(FORMAT_VERSION),
        "written_by": __version__,
        "estimator": name,
        "crc32": _checksum(arrays),
    }
    with replacing(path) as scratch:
        # safetensors makes its files private; a model should follow the umask like other output.
        scratch.touch()
        mode = scratch.stat().st_mode
        try:
            safetensors.numpy.save_file(arrays, scratch, header)
        except safetensors.SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from error
        scratch.chmod(mode)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote. No code in the file is run."""
    if not Path(path).is_file():
        raise InputError(f"there is no model file {path}")
    check_memory(Path(path).stat().st_size, f"the model {path}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            _check_header(header, path)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(arrays) != header["crc32"]:
            raise ValueError("its checksum does not match")
        # Importing the estimator also registers the records that it saves.
        estimator = {m.class_name: m for m in METHODS}[header["estimator"]].estimator
        content = _decode(json.loads(arrays[TREE].tobytes()), arrays)
        model = estimator(**content["settings"])
    except InputError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a viewknit model, or is cut short or damaged ({error})"
        ) from error
    vars(model).update(content["state"])
    return model


def _check_header(header: dict[str, str], path: str | os.PathLike[str]) -> None:
    if header.get("format") != "viewknit":
        raise InputError(f"{path} is not a viewknit model")
    unknown = all(method.class_name != header["estimator"] for method in METHODS)
    if unknown or int(header["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"{path} is from a newer viewknit ({header['written_by']}, format "
            f"{header['format_version']}); this is {__version__}. Upgrade to open it"
        )


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return f"{checksum:08x}"


def _encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    def each(items: Any) -> list[Any]:
        return [_encode(item, arrays) for item in items]

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"keys": each(value), "values": each(value.values())}
    if sp.issparse(value):
        value = sp.csr_array(value)
        return {"csr": each([value.data, value.indices, value.indptr]), "shape": each(value.shape)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[name := str(len(arrays))] = np.asarray(value, order="C")
        return {"array": name}
    if isinstance(value, np.ndarray):
        # Ids and classes of other types, such as dates, are kept as their text.
        items = value if value.dtype.kind == "O" else pd.Index(value)
        if _all_scalars(items):
            return {"objects": list(items)}
        return {"objects": each(i if _is_plain(i) else str(i) for i in items)}
    if dataclasses.is_dataclass(value) and type(value) in RECORDS.values():
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"record": type(value).__name__, "fields": _encode(fields, arrays)}
    raise InputError(f"a model file cannot hold a {type(value).__name__}")


def _all_scalars(items: Any) -> bool:
    """Whether JSON holds them as they are, so that a million ids need no visit one by one."""
    return set(map(type, items)) <= {str, int, float, bool, type(None)}


def _is_plain(item: Any) -> bool:
    return item is None or isinstance(item, str | int | float | tuple | np.number | np.bool_)


def _decode(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    match node:
        case list():
            return node if _all_scalars(node) else [_decode(item, arrays) for item in node]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"keys": keys, "values": values}:
            return dict(zip(_decode(keys, arrays), _decode(values, arrays), strict=True))
        case {"csr": parts, "shape": shape}:
            matrix = sp.csr_array(tuple(_decode(parts, arrays)), shape=tuple(shape))
            # SciPy's kernels trust their indices.
            matrix.check_format(full_check=True)
            return matrix
        case {"array": name}:
            return arrays[name]
        case {"objects": items}:
            return np.fromiter(_decode(items, arrays), object, len(items))
        case {"record": name, "fields": fields}:
            return RECORDS[name](**_decode(fields, arrays))
        case dict():
            raise ValueError(f"unknown entry {list(node)}")
    return node
