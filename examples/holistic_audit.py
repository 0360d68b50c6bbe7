"""Evaluate an income classifier from every side, with sex and race among its features.

python examples/holistic_audit.py
"""

import evenhand as eh

task = eh.load("adult", use_sensitive=True)
report = eh.audit(
    task,
    "boosting",  # or "autogluon(time_limit=120)", with that extra installed
    target_precision=0.8,
    intended_use="Teaching how to evaluate a classifier.",
    limitations="The data is from the 1994 US census, and describes nobody today.",
)
print(report)
print(report.tables["threshold"][["target_precision", "threshold", "precision", "recall"]])
print(report.tables["importance"].head())
print("The page and the model card are in", report.save("holistic-audit"))
