import csv
import html
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import yaml
from builders import row
from matplotlib.figure import Figure

import evenhand as eh
from evenhand.report.terminal import print_summary
from evenhand.report.views import files

COMMON = {"report.json", "estimates.csv", "report.html", "summary.md"}


def read(folder, name):
    return (folder / name).read_text(encoding="utf-8")


def words(page):
    return html.unescape(re.sub(r"<style.*?</style>|<[^>]+>", " ", page, flags=re.S))


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("audit", {"MODEL_CARD.md", "hiring.xlsx"}),
        ("compare", {"comparison.csv", "comparison.md", "comparison.tex"}),
        ("fit", {"MODEL_CARD.md"}),
        ("scale", set()),
        ("eight", set()),
    ],
)
def test_a_folder_holds_the_files_of_its_kind(saved, name, more):
    assert {path.name for path in saved(name).iterdir()} == COMMON | more


@pytest.mark.parametrize("name", ["compare", "hiring"])
def test_a_loaded_report_gives_the_same_files_whatever_matplotlibs_settings(saved, name):
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        for file, content in files(eh.load_report(saved(name))):
            drawn = content if isinstance(content, bytes) else content.encode()
            assert drawn == (saved(name) / file).read_bytes(), file
        assert matplotlib.rcParams["text.usetex"]
    assert matplotlib.rcParams["svg.fonttype"] == "path"


def test_no_view_shows_nan_or_passes_legal_judgment(reports, saved, sample):
    texts = [words(read(saved(sample), "report.html")), str(reports(sample))]
    texts += [path.read_text(encoding="utf-8") for path in saved(sample).glob("*.md")]
    assert not re.search(r"\b(nan|None|inf|lawful|compliant)\b", " ".join(texts))


def test_what_is_undefined_is_called_so(reports):
    (line,) = (line for line in str(reports("eight")).splitlines() if line.startswith("b "))
    assert "undefined" in line
    assert "| undefined |" in reports("eight").to_markdown()


def test_the_terminal_summary_fits_a_screen(reports, sample, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("COLUMNS", "80")
    print_summary(reports(sample), tmp_path)
    *lines, last = capsys.readouterr().out.splitlines()
    assert lines == str(reports(sample)).splitlines()
    assert last.endswith(str(tmp_path / "report.html"))
    assert len(lines) <= 45
    assert all(len(line) <= 80 for line in lines if not line.startswith("   $ "))


def test_f5_names_stay_text_in_every_view(awkward_names, tmp_path):
    names = [name for name in awkward_names for _ in range(4)]
    report = eh.audit_predictions(decision=[1, 0] * 14, sensitive={"=x": names}, favorable=1)
    folder = report.save(tmp_path / "run")
    page, plot = read(folder, "report.html"), report.plot("groups")._repr_svg_()
    for name in awkward_names:
        shown = name.replace("\x1b", r"\x1b")
        assert shown in str(report)
        assert shown in words(page)
        assert shown in words(plot)
    assert "<b>" not in page
    assert "\x1b" not in page + str(report) + report.to_markdown()
    assert r"| \<b>x\</b> |" in report.to_markdown()
    assert r"| a\|b" in report.to_markdown()

    cells = {
        cell for line in csv.reader(read(folder, "estimates.csv").splitlines()) for cell in line
    }
    assert {"'=1+1", "'=x", "-1"} <= cells
    assert not any(cell.startswith(("=", "+", "@")) for cell in cells)
    with zipfile.ZipFile(folder / "hiring.xlsx") as book:
        assert not any(b"<f>" in book.read(part) for part in book.namelist())
    assert "=1+1" in set(pd.read_excel(folder / "hiring.xlsx", engine="calamine").Group)
    assert r"\$a\_\$" in report.export("groups", tmp_path / "groups.tex").read_text(
        encoding="utf-8"
    )


def test_the_csv_holds_every_estimate_with_negative_numbers_as_numbers(reports, saved):
    stored = pd.read_csv(saved("fit") / "estimates.csv")
    assert (stored.value < 0).any()
    np.testing.assert_allclose(stored.value, reports("fit").estimates.value)


def test_the_worked_hiring_example_reaches_the_page_and_the_workbook(tmp_path):
    report = eh.audit_predictions(
        decision=[1, 0] * 3, sensitive=list("aabbcc"), count=[41, 27, 9, 18, 6, 17], favorable=1
    )
    folder = report.save(tmp_path / "run")
    sheet = pd.read_excel(folder / "hiring.xlsx", engine="calamine")
    assert sheet["Impact ratio"].round(3).tolist() == [1, 0.553, 0.433]
    assert sheet["More needed"].tolist() == [0, 5, 6]
    text = " ".join(words(read(folder, "report.html")).split())
    assert re.search(r"b 27 9 33\.3% .{,20} 0\.553 ", text)
    assert "A small group sets the standard" not in text


def test_the_hiring_page_warns_of_a_reversal_and_of_a_small_standard(saved):
    text = " ".join(words(read(saved("hiring"), "report.html")).split())
    assert "The pooled figures point the other way" in text
    assert "however small: here “C” (3 rows)" in text
    assert "sex 7 of unknown category" in text
    assert "job “Driver”" in text


def test_the_page_says_that_gaps_conflict_only_where_base_rates_differ(saved):
    assert "can't all be closed" in words(read(saved("audit"), "report.html"))
    assert "can't all be closed" not in words(read(saved("eight"), "report.html"))


def test_skipped_checks_are_on_the_page_with_their_reasons(reports, saved):
    text = words(read(saved("eight"), "report.html")).lower()
    assert len(reports("eight").tables["skipped"]) == 4
    assert all(reason in text for reason in reports("eight").tables["skipped"].reason)


def test_a_page_of_many_groups_is_bounded_and_keeps_the_one_that_stands_out():
    group = np.repeat(np.arange(500), 2)
    count = np.where(group == 377, np.tile([1, 60], 500), 50)
    report = eh.audit_predictions(decision=[1, 0] * 500, sensitive=group, count=count)
    page = dict(files(report))["report.html"]
    assert len(page) < 200_000
    assert "40 of 500 groups are shown" in page
    assert ">377</text>" in page


def test_the_model_card_has_valid_front_matter_and_invents_nothing(reports, saved):
    _, front, body = read(saved("audit"), "MODEL_CARD.md").split("---\n", 2)
    (result,) = yaml.safe_load(front)["model-index"][0]["results"]
    values = {metric["name"]: metric["value"] for metric in result["metrics"]}
    assert values["Accuracy"] == pytest.approx(row(reports("audit"), "accuracy").value, abs=1e-4)
    assert result["dataset"]["name"] == "loans.csv"
    assert len(re.findall("^## ", body, flags=re.M)) == 9
    assert body.count("Not provided") == 2
    assert "was not delivered" in read(saved("refusal"), "MODEL_CARD.md")


def test_the_model_card_takes_the_users_own_words(reports):
    from evenhand.report.card import model_card
    from evenhand.report.facts import Facts

    report = reports("fit")
    told = {"intended_use": "Triage only.", "limitations": "Adults only."}
    data = report.data | {"name": 'a: "b" #c\n'}
    card = model_card(Facts(replace(report, settings=report.settings | told, data=data)))
    assert "Triage only." in card and "Adults only." in card and "Not provided" not in card
    assert yaml.safe_load(card.split("---\n")[1])["model-index"]


def test_the_paper_table_has_deviations_and_hyperparameters(reports, saved):
    first = reports("compare").tables["comparison"].iloc[0]
    assert f"| {first.accuracy:.3f} ± {first.accuracy_sd:.3f} |" in read(
        saved("compare"), "comparison.md"
    )
    latex = read(saved("compare"), "comparison.tex")
    assert (
        r"Recipe & Accuracy & Precision & Recall & SPD & TPBR & FPBR & Hyperparameters \\" in latex
    )
    assert r"max\_depth=" in latex
    stored = pd.read_csv(saved("compare") / "comparison.csv")
    assert stored.spd_sd[0] == pytest.approx(first.spd_sd)


def test_any_table_exports_in_any_format(reports, tmp_path):
    report = reports("audit")
    expected = report.tables["importance"].value
    np.testing.assert_allclose(
        pd.read_csv(report.export("importance", tmp_path / "a.csv")).value, expected
    )
    book = report.export("importance", tmp_path / "a.xlsx")
    np.testing.assert_allclose(pd.read_excel(book, engine="calamine").value, expected)
    for name, table in report.tables.items():
        for suffix, more in ((".md", 2), (".tex", 7)):
            path = report.export(name, tmp_path / f"{name}{suffix}")
            assert len(path.read_text(encoding="utf-8").splitlines()) == len(table) + more


@pytest.mark.parametrize(
    ("table", "file", "message"),
    [
        ("group", "b.csv", "did you mean 'groups'"),
        ("groups", "b.txt", ".xlsx"),
        ("groups", "a.csv", "exists"),
    ],
)
def test_a_bad_export_is_refused(reports, tmp_path, table, file, message):
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(eh.InputError, match=message):
        reports("eight").export(table, tmp_path / file)
    assert (tmp_path / "a.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "plots"),
    [
        (
            "audit",
            "roc precision_recall reliability groups gaps threshold importance robustness cost",
        ),
        ("compare", "frontier energy differences shifts"),
        ("fit", "tradeoff"),
        ("scale", "scaling"),
    ],
)
def test_plots_are_figures(reports, name, plots):
    for plot in plots.split():
        figure = reports(name).plot(plot)
        assert isinstance(figure, Figure)
        assert all(axes.lines for axes in figure.axes)


def test_a_plot_shows_the_estimates_in_one_color_per_group(reports, tmp_path):
    report, colors = reports("audit"), []
    for metric in ("recall", "precision"):
        figure = report.plot("groups", metric=metric, attribute="sex")
        dots = [line for line in figure.axes[0].lines if line.get_marker() == "o"]
        expected = [row(report, metric, "sex", group).value for group in ("Female", "Male")]
        assert [dot.get_xdata()[0] for dot in dots] == expected
        colors.append([dot.get_color() for dot in dots])
    assert colors[0] == colors[1] and len(set(colors[0])) == 2
    figure.savefig(tmp_path / "plot.svg")
    assert ">Female</text>" in read(tmp_path, "plot.svg")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pie", {}, "choose from 'groups', 'gaps'"),
        ("frontier", {}, "no plot 'frontier'"),
        ("groups", {"metrik": "recall"}, "did you mean 'metric'"),
        ("groups", {"attribute": "age"}, "no sensitive attribute 'age'"),
        ("groups", {"metric": "spd"}, "nothing to show"),
        ("roc", {"metric": "recall"}, "takes no options"),
    ],
)
def test_a_plot_that_is_not_there_is_an_input_error(reports, name, options, message):
    with pytest.raises(eh.InputError, match=message):
        reports("eight").plot(name, **options)


def test_drawing_needs_neither_scikit_learn_nor_pyplot(saved, tmp_path):
    script = (
        "import sys, evenhand as eh;"
        "report = eh.load_report(sys.argv[1]); report.save(sys.argv[2]); str(report);"
        "assert not {'sklearn', 'matplotlib.pyplot'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, saved("fit"), tmp_path / "run"], check=True)
    assert read(tmp_path / "run", "report.html") == read(saved("fit"), "report.html")


def test_the_manual_names_every_column_of_every_table(reports, sample):
    manual = read(Path(__file__).parents[2] / "docs", "report.md").partition("| Table |")[2]
    for name, table in reports(sample).tables.items():
        (line,) = re.findall(rf"^\| `{name}` \|.*", manual, flags=re.M)
        assert all(f"`{re.sub('_(low|high|sd)$', '', column)}`" in line for column in table), name
