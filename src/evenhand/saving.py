"""Model files: a skops archive with evenhand's own facts beside it. Nothing in one is ever run."""

import io
import json
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evenhand.classifier import Classifier, Inputs
from evenhand.data.labels import Labels
from evenhand.data.schema import Schema
from evenhand.errors import InputError, listing
from evenhand.files import atomic, prove_writable
from evenhand.saved import LIBRARY_TYPES, OWN_TYPES
from evenhand.versions import versions

FORMAT = 1
_FACTS, _EXAMPLES, _SKOPS_INDEX = "evenhand.json", "examples.parquet", "schema.json"
_PLAIN = ("recipe", "threshold", "positive", "takes_array", "options", "certificate", "trained_on")
_TRUSTED = [*LIBRARY_TYPES, *(f"evenhand.saved.{name}" for name in OWN_TYPES)]
_LARGEST = 8 * 2**30
_KEEP_IT = "keep it in Python instead: model, report = evenhand.fit(...), then joblib.dump"


def save_model(model: Classifier, path: str | Path) -> None:
    """Write what ``fit`` delivered. An earlier model file is replaced, and no other file is."""
    if not isinstance(model, Classifier) or model.examples is None:
        raise InputError("save_model takes the model that evenhand.fit returns: fit one first.")
    claim_model_file(Path(path))
    members = _dump(model.estimator)
    decision, score = model.outputs(model.examples)
    inputs = vars(model.inputs) | {"schema": model.inputs.schema.to_dict()}
    facts = {"format": FORMAT, "versions": versions(), "inputs": inputs}
    facts |= {name: getattr(model, name) for name in _PLAIN} | {"labels": model.labels.to_dict()}
    facts["expected"] = {
        "decision": decision.tolist(),
        "score": None if score is None else score.tolist(),
    }
    members |= {_FACTS: json.dumps(facts).encode(), _EXAMPLES: model.examples.to_parquet()}
    with atomic(Path(path)) as draft:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        load_model(draft)  # better to learn now than on the day it is needed


def load_model(path: str | Path) -> Classifier:
    """Open a model file, and check that the model still decides as it did when it was saved."""
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    try:
        with zipfile.ZipFile(path) as archive:
            if _FACTS not in archive.namelist():
                raise InputError(f"{path} is no evenhand model: make one with evenhand fit --save.")
            if sum(member.file_size for member in archive.infolist()) > _LARGEST:
                raise InputError(f"{path} unpacks to over 8 GB, which no evenhand model does.")
            facts = json.loads(archive.read(_FACTS))
            if facts["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {facts['format']}, from a newer evenhand: upgrade."
                )
            examples = pd.read_parquet(io.BytesIO(archive.read(_EXAMPLES)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # other library versions are fine if the examples agree
            estimator = skops.io.load(path, trusted=_TRUSTED)
        given = facts["inputs"]["given"]
        inputs = facts["inputs"] | {"schema": Schema.from_dict(facts["inputs"]["schema"])}
        model = Classifier(
            estimator=estimator,
            inputs=Inputs(**inputs | {"given": given and tuple(given)}),
            labels=Labels.from_dict(facts["labels"]),
            examples=examples,
            **{name: facts[name] for name in _PLAIN},
        )
        _verify(model, facts, path)
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Can't read {path} ({error.strerror}): name a model file.") from error
    except UntrustedTypesFoundException as error:
        raise InputError(
            f"{path} holds code that evenhand won't run: fit the model again."
        ) from error
    except ImportError as error:
        raise InputError(f"{path} needs the package {error.name!r}: install it.") from error
    except Exception as error:  # a damaged archive can fail anywhere, in any way
        raise InputError(
            f"{path} is damaged or no evenhand model (pickles are never opened): restore it, or "
            "make one with evenhand fit --save."
        ) from error
    return model


def _verify(model: Classifier, facts: dict[str, Any], path: str | Path) -> None:
    expected = facts["expected"]
    changed = {
        name: then for name, then in facts["versions"].items() if versions().get(name) != then
    }
    try:
        decision, score = model.outputs(model.examples)
    except Exception:
        if not changed:
            raise
    else:
        is_close = score is None or np.allclose(score, expected["score"], rtol=0, atol=1e-5)
        if is_close and decision.tolist() == expected["decision"]:
            return
    pins = " ".join(f"{name}=={version}" for name, version in changed.items())
    remedy = f"install the versions that it was saved with ({pins})" if changed else "restore it"
    raise InputError(f"{path} no longer decides as it did when saved: {remedy}, or fit it again.")


def claim_model_file(path: Path) -> None:
    if path.exists():
        is_model = path.is_file() and zipfile.is_zipfile(path)
        if not (is_model and zipfile.Path(path, _FACTS).exists()):
            raise InputError(f"{path} exists and is no evenhand model: save to a new file.")
    prove_writable(path.parent)


def refuse_unsaveable(estimator: Any) -> None:
    if "autogluon" in {
        getattr(e, "name", None) for e in (estimator, getattr(estimator, "estimator", None))
    }:
        raise InputError(f"autogluon can't be saved without pickle: {_KEEP_IT}.")
    _dump(estimator)


def _dump(estimator: Any) -> dict[str, bytes]:
    """The members of a skops archive, with evenhand's classes under names that never move."""
    import skops.io

    try:
        dumped = skops.io.dumps(estimator)
        untrusted = skops.io.get_untrusted_types(data=dumped)
    except Exception as error:
        raise InputError(
            f"This model can't be saved without pickle ({error}): {_KEEP_IT}."
        ) from error
    own = {f"{module}.{name}" for name, module in OWN_TYPES.items()}
    if foreign := sorted(set(untrusted) - own - set(LIBRARY_TYPES)):
        raise InputError(f"A model file can't safely hold {listing(foreign, 3)}: {_KEEP_IT}.")
    with zipfile.ZipFile(io.BytesIO(dumped)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def renamed(node: dict[str, Any]) -> dict[str, Any]:
        is_own = f"{node.get('__module__')}.{node.get('__class__')}" in own
        return node | {"__module__": "evenhand.saved"} if is_own else node

    index = json.loads(members[_SKOPS_INDEX], object_hook=renamed)
    return members | {_SKOPS_INDEX: json.dumps(index).encode()}


def made_up_rows(X: pd.DataFrame, rows: int = 32) -> pd.DataFrame:
    """Plausible input that is nobody's: random numbers, and the commonest categories at random."""
    rng = np.random.default_rng(0)
    columns: dict[str, Any] = {}
    for name, column in X.items():
        if column.dtype == np.uint64:  # the keys of random draws
            columns[name] = np.arange(rows, dtype=np.uint64)
        elif column.dtype.kind == "f" and column.nunique() > 20:
            low, high = column[np.isfinite(column)].quantile([0.1, 0.9])
            columns[name] = rng.uniform(low, high, rows)
        else:
            usual = column.value_counts().index[:5] if column.notna().any() else column.iloc[:1]
            picked = pd.Series(np.asarray(usual)[rng.integers(len(usual), size=rows)])
            columns[name] = picked.astype(
                "category" if column.dtype == "category" else column.dtype
            )
    return pd.DataFrame(columns)
