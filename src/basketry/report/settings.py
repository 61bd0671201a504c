"""The options of a report in words, and which of them is to blame when it has no rules."""

from typing import Any, NamedTuple

from basketry.association.mining import rules
from basketry.association.table import Rules
from basketry.errors import LimitError
from basketry.io.sources import Source
from basketry.report.names import names_of
from basketry.report.summary import Summary
from basketry.results import counted

_LIMITS = {
    "min_lift": "lift ≥ {:g}",
    "top_k": "the top {:,} by count",
    "min_len": "{} or more items",
    "max_len": "up to {} items",
    "max_antecedent_len": "up to {} on the “if” side",
    "max_consequent_len": "up to {} on the “then” side",
}
ITEM_LISTS = {"antecedent": "if", "consequent": "then", "include": "with", "exclude": "leaving out"}
# These choose the baskets, or how many rules to keep. Every other setting is a test that a rule may fail.
_NOT_TESTS = {"support", "top_k", "exclude", "without"}
_N_TRIAL_RULES = 1000
_TRIAL_OPTIONS = ("exclude", "without", "threads", "memory_limit", "progress")


class Setting(NamedTuple):
    """Some words, and the names of the items that follow them."""

    text: str
    items: tuple[str, ...] = ()


class Cause(NamedTuple):
    """Why there are no rules, and the settings to change."""

    text: str
    settings: tuple[Setting, ...] = ()


class Settings(NamedTuple):
    listed: list[Setting]
    no_rules_because: Cause | None


def settings_of(source: Source, summary: Summary, model: Rules, n_rules: int, options: dict[str, Any]) -> Settings:
    worded = _worded(model, options)
    return Settings(list(worded.values()), None if n_rules else _cause(source, summary, model, options, worded))


def _worded(model: Rules, options: dict[str, Any]) -> dict[str, Setting]:
    least = f"in {model.min_count:,} or more baskets"
    if options.get("min_support") is not None:
        least = f"support ≥ {100 * options['min_support']:g}% ({least})"
    worded = {"support": Setting(least), "confidence": Setting(f"confidence ≥ {100 * model.min_confidence:g}%")}
    for name, text in _LIMITS.items():
        if options.get(name) is not None:
            worded[name] = Setting(text.format(options[name]).replace(" 1 items", " 1 item"))
    for name, text in ITEM_LISTS.items():
        if options.get(name):
            worded[name] = Setting(f"{text}:", tuple(names_of(options[name])))
        elif options.get(name) is not None and name in ("antecedent", "consequent"):
            worded[name] = Setting(f"{text}: no item")
    if options.get("without"):
        worded["without"] = Setting(f"{counted(len(options['without']), 'baskets')} left out")
    return worded


def _cause(
    source: Source, summary: Summary, model: Rules, options: dict[str, Any], worded: dict[str, Setting]
) -> Cause:
    if not summary.n_baskets:
        where = "Every basket was left out" if "without" in worded else "The source holds no baskets"
        return Cause(f"{where}, so there are no rules.")
    if not summary.sizes[2:].any():
        advice = "Leave out fewer items." if "exclude" in worded else "Check that the source was read as you meant."
        return Cause(f"No basket holds two items, so there are no rules. {advice}")
    if rare := _too_rare(summary, model.min_count, options):
        text = "No rule passes: an item that you asked for is in too few baskets. Lower the support, or change this:"
        return Cause(text, (worded[rare],))
    tests = {name: setting for name, setting in worded.items() if name not in _NOT_TESTS}
    # The commonest pairs are quick to find, and show whether the support and the confidence can be reached at all.
    trial: dict[str, Any] = {name: options.get(name) for name in _TRIAL_OPTIONS}
    try:
        pairs = rules(source, top_k=_N_TRIAL_RULES, max_len=2, min_confidence=0, **trial)
    except LimitError:
        return Cause("No rule passes all of these settings:", (worded["support"], *tests.values()))
    if (most := int(pairs.counts.max())) < model.min_count:
        return Cause(f"No rule passes: no two items share more than {counted(most, 'baskets')}. Lower the support.")
    if pairs.numbers("confidence")[pairs.counts >= model.min_count].max() >= model.min_confidence:
        del tests["confidence"]
    which = "this setting" if len(tests) == 1 else "one or more of these settings"
    return Cause(f"No rule passes, though some items occur together often enough. Loosen {which}:", (*tests.values(),))


def _too_rare(summary: Summary, min_count: int, options: dict[str, Any]) -> str | None:
    """An option whose items are too rare: a rule needs all of `include`, and one of those allowed on each side."""
    for name, deciding in (("include", min), ("antecedent", max), ("consequent", max)):
        if options.get(name) and deciding(map(summary.count_of, options[name])) < min_count:
            return name
    return None
