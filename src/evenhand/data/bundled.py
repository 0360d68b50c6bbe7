"""The data sets that ship with evenhand. Listing them needs no pandas."""

from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from evenhand.data.options import ONE_COLUMN, Options

if TYPE_CHECKING:
    import pandas as pd

#: Numbers the rows of a bundled set, so that equal rows get random draws of their own.
ROW_ID = "row_id"


@dataclass(frozen=True)
class Bundled:
    name: str
    description: str
    credit: str
    #: Data options, as `load` takes them.
    defaults: dict[str, Any]

    def read(self) -> "pd.DataFrame":
        import numpy as np
        import pyarrow.parquet as pq

        with (files("evenhand.data") / "sets" / f"{self.name}.parquet").open("rb") as file:
            table = pq.ParquetFile(file).read(use_threads=False)
        if "people" in table.column_names:
            rows = np.repeat(np.arange(len(table)), table["people"])
            table = table.drop_columns("people").take(rows)
        frame = table.append_column(ROW_ID, [np.arange(len(table))]).to_pandas()
        return frame.fillna(np.nan) if (frame.dtypes == "object").any() else frame

    def fill(self, given: Options) -> Options:
        """The given options, with each default that still makes sense beside them."""
        own, defaults = given.given(), Options.from_dict(self.defaults).given()
        if given.target not in (None, defaults["target"]):
            del defaults["positive"], defaults["favorable"]
        elif given.positive or given.negative:
            del defaults["positive"]
        if given.id not in (None, ROW_ID):
            own["drop"] = (*given.drop, ROW_ID)
        taken = {own.get(role) for role in ONE_COLUMN}
        defaults["sensitive"] = [name for name in defaults["sensitive"] if name not in taken]
        sensitive = {*own.get("sensitive", defaults["sensitive"]), *given.protect}
        for option in ("reference", "regroup"):
            kept = {c: value for c, value in defaults.get(option, {}).items() if c in sensitive}
            own[option] = kept | own.get(option, {})
        return Options(**(defaults | own))


BUNDLED = {
    bundled.name: bundled
    for bundled in (
        Bundled(
            "adult",
            "48,842 people in the 1994 US census: is their income above $50,000?",
            "Becker and Kohavi (1996), Adult, UCI Machine Learning Repository, CC BY 4.0",
            {
                "target": "income",
                "positive": ">50K",
                "favorable": ">50K",
                "sensitive": ["sex", "race"],
                "reference": {"sex": "Male", "race": "White"},
                "id": ROW_ID,
            },
        ),
        Bundled(
            "compas",
            "5,278 defendants in Broward County, Florida: did they reoffend within two years?",
            'Counts from the data of Angwin, Larson, Mattu and Kirchner (2016), "Machine Bias", '
            "ProPublica",
            {
                "target": "reoffended",
                "positive": "no",
                "favorable": "no",
                "sensitive": ["race"],
                "reference": {"race": "Caucasian"},
                "id": ROW_ID,
            },
        ),
        Bundled(
            "german",
            "1,000 loans from a German bank: was the credit good?",
            "Hofmann (1994), Statlog (German Credit Data), UCI Machine Learning Repository, "
            "CC BY 4.0",
            {
                "target": "credit",
                "positive": "good",
                "favorable": "good",
                "sensitive": ["age"],
                "regroup": {"age": "25"},
                "reference": {"age": "25 and over"},
                "id": ROW_ID,
            },
        ),
    )
}
