"""PD and points from an exported booster, with its own library and NumPy alone: python predict.py APPLICATIONS.csv

It is copied into each export as `predict.py`, and reads the JSON files beside it. It applies no policy.
"""

import csv
import json
import math
import re
import sys
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]
BLANK_CATEGORIES = {"", "NA", "N/A", "NAN", "NULL", "#N/A", "<NA>"}


def category_key(text: str) -> str:
    """Letter case, spacing, a final period and a code's zeros make no difference."""
    key = re.sub(r"(?<=[A-Z])\.$", "", " ".join(unicodedata.normalize("NFKC", text).upper().split()))
    whole = re.fullmatch(r"(\d+)(?:\.0*)?", key)
    return str(int(whole[1])) if whole else key


def encode_category(text: str, described: Json, column: Json) -> float:
    codes = {category_key(category): code for category, code in column["codes"].items()}
    by_words = {
        category_key(words): codes[category_key(code)]
        for code, words in described["words_for_codes"].items()
        if category_key(code) in codes
    }
    if category_key(text) in BLANK_CATEGORIES:
        return float(column["missing"])
    return float(column["codes"].get(text, (by_words | codes).get(category_key(text), column["unseen"])))


def is_beyond(value: float, least: float | None, most: float | None) -> bool:
    return (least is not None and value < least) or (most is not None and value > most)


def read_number(text: str, described: Json, blanks: list[str]) -> float:
    """NaN for a blank, a code for unknown, or a value that cannot be right."""
    word = text.strip().upper()
    if word in described["special_words"]:
        return float(described["special_words"][word])
    if word in blanks or float(word) in described["unknown_codes"]:
        return math.nan
    value = float(word)
    if value in described["placeholders"]:
        return math.nan
    is_mistaken = is_beyond(value, described["least"], described["most"]) or 0 < value < (
        described["least_positive"] or 0
    )
    return math.nan if is_mistaken and value not in described["special_values"] else value


def encode_number(value: float, column: Json) -> float:
    if value in column["marked"]:
        return math.nan
    if math.isnan(value) or value in column["as_missing"] or is_beyond(value, *column["possible"]):
        return math.nan if column["missing"] is None else float(column["missing"])
    if grid := column["grid"]:
        return float(round(min(max(value, grid["low"]), grid["high"]) / grid["step"]) * grid["step"])
    return value


def encode(application: dict[str, str], inputs: Json, encoding: Json) -> list[float]:
    values, marks = [], []
    for column, described in zip(encoding["columns"], inputs["inputs"], strict=False):
        text = application[described["supplied_as"]]
        if "codes" in column:
            values.append(encode_category(text, described, column))
        else:
            number = read_number(text, described, inputs["blanks"])
            values.append(encode_number(number, column))
            marks += [float(number == code) for code in column["marked"]]
    return values + marks


def predict(folder: Path, applications: list[dict[str, str]]) -> tuple[np.ndarray, np.ndarray]:
    """Each application's PD and points. Its values are text, as in a CSV file."""
    inputs, encoding, calibration = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("inputs", "encoding", "calibration")
    )
    matrix = np.array([encode(application, inputs, encoding) for application in applications], np.float32)
    model_file = folder / encoding["model_file"]
    if encoding["library"] == "xgboost":
        import xgboost

        raw = xgboost.Booster(model_file=model_file).inplace_predict(matrix, predict_type="margin")
    else:
        import lightgbm

        raw = lightgbm.Booster(model_file=model_file).predict(matrix, raw_score=True)
    margin = np.asarray(raw, float) + encoding["intercept"]

    knots, scale = calibration["x"], calibration["scale"]
    past_the_knots = margin - margin.clip(knots[0], knots[-1])
    log_odds = np.interp(margin, knots, calibration["y"]) + calibration["slope"] * past_the_knots
    points = scale["base_points"] - scale["pdo"] * (log_odds + math.log(scale["base_odds"])) / math.log(2)
    return 1 / (1 + np.exp(-log_odds)), np.rint(points).astype(int)


if __name__ == "__main__":
    with Path(sys.argv[1]).open(newline="", encoding="utf-8-sig") as file:
        results = predict(Path(__file__).parent, list(csv.DictReader(file)))
    csv.writer(sys.stdout).writerows([("probability", "points"), *zip(*results, strict=True)])
