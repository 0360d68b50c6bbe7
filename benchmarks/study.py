"""Reproduce Islam and Moumoulidou, "Towards Profiling Fair Classification Approaches".

    python benchmarks/study.py

Prints our figures for Adult and COMPAS, each with the study's (its Figure 4) in brackets.
"""

import time

from harness import machine, markdown

import evenhand as eh

FIGURES = ("accuracy", "precision", "recall", "spd", "tpbr", "fpbr")
# Per recipe: the six figures on Adult, then the six on COMPAS.
STUDY = """
logistic          .85 .74 .60 .19 .08 .01      .65 .69 .48 .28 .16 .35
logistic+feldman  .80 .68 .35 .037 .017 .05    .63 .70 .39 .07 .018 .069
logistic+calmon   .78 .61 .41 .12 .072 .20     .66 .66 .62 .12 .07 .13
logistic+hardt    .79 .60 .53 .02 .05 .06      .60 .62 .39 .03 .04 .09
logistic+pleiss   .82 .73 .44 .10 .09 .04      .65 .69 .48 .32 .41 .17
tree              .84 .77 .52 .13 .04 .053     .66 .66 .58 .15 .089 .14
tree+feldman      .80 .65 .39 .01 .04 .04      .64 .67 .48 .034 .003 .005
tree+calmon       .80 .62 .40 .08 .05 .12      .68 .69 .58 .06 .03 .05
tree+hardt        .80 .64 .50 .01 .03 .07      .61 .61 .48 .05 .07 .03
tree+pleiss       .82 .75 .40 .08 .07 .02      .65 .66 .56 .22 .24 .11
svm               .85 .75 .57 .17 .073 .09     .66 .67 .55 .30 .20 .34
svm+feldman       .81 .77 .32 .06 .007 .003    .64 .70 .40 .08 .02 .08
svm+calmon        .78 .60 .44 .03 .014 .009    .67 .68 .60 .18 .13 .21
svm+hardt         .79 .63 .52 .04 .01 .04      .60 .62 .43 .05 .08 .03
svm+pleiss        .82 .75 .43 .10 .04 .04      .65 .67 .54 .34 .39 .21
mlp               .85 .74 .61 .19 .08 .12      .67 .69 .55 .32 .20 .35
mlp+feldman       .81 .70 .42 .09 .015 .025    .65 .69 .52 .09 .009 .10
mlp+calmon        .78 .61 .42 .08 .04 .11      .67 .67 .60 .14 .07 .19
mlp+hardt         .81 .63 .55 .03 .003 .06     .60 .62 .41 .07 .06 .12
mlp+pleiss        .82 .73 .40 .08 .09 .03      .67 .71 .56 .33 .33 .24
zafar             .80 .65 .43 .03 .18 .01      .57 .55 .80 .03 .02 .08
celis             .83 .69 .54 .18 .12 .08      .66 .65 .79 .18 .08 .22
"""


def main():
    published = {name: figures for name, *figures in map(str.split, STUDY.strip().splitlines())}
    for index, data in enumerate(("adult", "compas")):
        began = time.perf_counter()
        report = eh.compare(data, preset="paper")
        print(f"\n{data}: {time.perf_counter() - began:.0f} s on {machine()}\n")
        rows = []
        for row in report.tables["comparison"].to_dict("records"):
            name = row["recipe"].replace("(tune=True)", "")
            theirs = published[name][6 * index : 6 * index + 6]
            ours = (f"{row[figure]:.3f}".replace("0.", ".", 1) for figure in FIGURES)
            rows.append([f"`{name}`", *(f"{a} ({b})" for a, b in zip(ours, theirs, strict=True))])
        print(markdown(["Recipe", "Accuracy", "Precision", "Recall", "SPD", "TPBR", "FPBR"], rows))
        for failure in report.tables["failures"].itertuples():
            print(f"Failed: {failure.recipe}: {failure.reason}")


if __name__ == "__main__":
    main()
