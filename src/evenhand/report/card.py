"""A model card: Hugging Face's front matter, and the sections of Mitchell et al. (2019)."""

import json
from typing import Any

from evenhand.data.bundled import BUNDLED
from evenhand.report import markdown as md
from evenhand.report import wording as w
from evenhand.report.commands import repeat
from evenhand.report.facts import Facts
from evenhand.report.plots.groups import RATES
from evenhand.report.sections.checks import cost_table, overall_table
from evenhand.report.sections.groups import EVIDENCE_ONLY, gaps_table, group_table, impossibility
from evenhand.report.summary import summarize
from evenhand.stats.metrics import METRICS


def model_card(facts: Facts) -> str:
    summary, settings, data = summarize(facts), facts.settings, facts.data
    is_fitted, is_refused = settings["source"] == "fitted", settings.get("delivered") is False
    credit = BUNDLED[settings["data"]].credit if settings["data"] in BUNDLED else None
    source = f"{data['name']} (hash {settings['data_hash']}){f', from {credit}' if credit else ''}."
    details = [
        f"Recipe: {facts.recipe}, a binary classifier for tabular data.",
        f"Evaluated on {settings['created'][:10]} with evenhand "
        f"{settings['versions'].get('evenhand')}.",
        f"Features: {', '.join(data['features'] or ['not known'])}.",
        *summary.terms,
    ]
    factors = [
        f"{attribute}: {w.joined((row['group'] for row in facts.groups(attribute)), 12)}."
        for attribute in facts.attributes
    ]
    analyses = [overall_table(facts)]
    if facts.attributes:
        analyses += [
            group_table(facts, "Rates by group", facts.measured("base_rate", *RATES)),
            gaps_table(facts),
        ]
    analyses += [cost_table(facts)] * bool(facts.table("cost"))
    parts = {
        "Model details": md.bullets(map(md.text, details)),
        "Intended use": _from_user(settings["intended_use"], "--intended-use"),
        "Factors": md.bullets(map(md.text, factors))
        or "No groups were examined: name them with `-s`.",
        "Metrics": md.blocks(
            "Each metric is explained in its table below, and is given with its 95% interval.",
            md.rulings(summary.rulings),
        ),
        "Evaluation data": md.text(f"{source} {summary.basis}"),
        "Training data": "Not known: the model was trained elsewhere."
        if is_fitted
        else md.text(f"{source} No row that was judged was used to fit the model that judged it."),
        "Quantitative analyses": md.blocks(
            *(f"### {t.caption}\n\n{md.table(t)}" for t in analyses)
        ),
        "Ethical considerations": md.blocks(
            md.findings(summary.findings) or f"No findings. {summary.all_clear}",
            *(
                md.blocks(md.text(aside.text), md.bullets(f"**{a}** {b}" for a, b in aside.items))
                for aside in impossibility(facts)
            ),
            EVIDENCE_ONLY,
        ),
        "Caveats and recommendations": md.blocks(
            f"Limitations: {_from_user(settings['limitations'], '--limitations')}",
            md.bullets(map(md.text, facts.report.notes)),
            f"To repeat the run: {md.code(repeat(facts))}",
        ),
    }
    return (
        md.blocks(
            _front_matter(facts),
            f"# Model card: {md.text(facts.recipe)}",
            "**This model did not pass its rules, and was not delivered.**" * is_refused,
            *(f"## {title}\n\n{body}" for title, body in parts.items()),
        )
        + "\n"
    )


def _from_user(told: str | None, flag: str) -> str:
    """The user's own words, which may be Markdown."""
    return told or f"Not provided. State this with `{flag}`."


def _front_matter(facts: Facts) -> str:
    def quote(value: Any) -> str:
        # A JSON string is a YAML string too, once it holds nothing unprintable.
        return json.dumps(w.visible(value), ensure_ascii=False)

    figures = [(name, METRICS[name].title, facts.get(name)) for name in METRICS]
    figures += [
        (name, f"{metric.title} by {column}", facts.get(name, column))
        for column in facts.columns
        for name, metric in METRICS.items()
    ]
    lines = [
        "---",
        "library_name: evenhand",
        "pipeline_tag: tabular-classification",
        "tags: [tabular-classification, fairness]",
        "model-index:",
        f"- name: {quote(facts.recipe)}",
        "  results:",
        "  - task: {type: tabular-classification}",
        f"    dataset: {{name: {quote(facts.data['name'])}, type: {quote(facts.data['name'])}}}",
        "    metrics:",
        *(
            f"    - {{type: {name}, name: {quote(title)}, value: {found['value']:.4f}}}"
            for name, title, found in figures
            if found.get("value") is not None
        ),
        "---",
    ]
    return "\n".join(lines)
