import pytest
from builders import applicants
from sklearn.linear_model import LogisticRegression

import evenhand as eh
from evenhand.errors import InputError
from evenhand.mitigation import Hardt
from evenhand.recipes import parse_recipe


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("zafar", "zafar"),
        (" tree( max_depth=5 ) + hardt(tolerance=2e-2)", "tree(max_depth=5)+hardt(tolerance=0.02)"),
        ("logistic(C=1e+3)+pleiss", "logistic(C=1000.0)+pleiss"),
        ("forest(calibrate=isotonic, tune=true)", "forest(calibrate='isotonic', tune=True)"),
        ("mlp(hidden_layer_sizes=(8, 4))", "mlp(hidden_layer_sizes=(8, 4))"),
        ("tree(criterion='a)+b(')", "tree(criterion='a)+b(')"),
    ],
)
def test_a_recipe_reads_back_from_its_own_name(text, name):
    recipe = parse_recipe(text)
    assert (recipe.name, parse_recipe(name)) == (name, recipe)


def test_a_sweep_gives_one_recipe_a_value():
    swept = parse_recipe("tree+hardt(tolerance=sweep(0, 0.1))").swept()
    assert [r.name for r in swept] == ["tree+hardt(tolerance=0)", "tree+hardt(tolerance=0.1)"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "tree+",
        "tree(5)",
        "tree(**x)",
        "tree(a=1)(b=2)",
        "a+b+c",
        "hardt",
        "tree+zafar",
        "hardt+tree",
    ],
)
def test_malformed_recipes_are_refused(text):
    with pytest.raises(InputError):
        parse_recipe(text)


def test_parameters_are_never_evaluated(folder):
    with pytest.raises(InputError, match="can't be read"):
        parse_recipe("tree(max_depth=open('made', 'w'))")
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("recipe", "remedy"),
    [
        ("logistic+hardt(pos_label=0)", "--positive"),
        ("logistic+hardt(sensitive=region)", "--protect"),
        ("zafar(use_sensitive=True)", "--use-sensitive"),
        (Hardt(LogisticRegression(), sensitive="sex", use_sensitive=True), "--use-sensitive"),
    ],
)
def test_a_method_cannot_contradict_the_options_that_the_report_states(recipe, remedy):
    with pytest.raises(InputError, match=remedy):
        eh.audit(applicants(200), recipe, target="repaid", sensitive="sex")
