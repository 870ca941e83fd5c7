"""Writes the report's introduction for newcomers: sentences on the data and on the method, and a
glossary of the terms that this experiment uses."""

import datetime
from collections.abc import Iterator

from regretlab.environments.readers.text import counted
from regretlab.experiments.reporting.overview import data_of
from regretlab.experiments.reporting.wording import capitalised, listed, number, title_of
from regretlab.experiments.statistics.extent import Extent, extent_of
from regretlab.experiments.statistics.segments import DAY, is_date
from regretlab.experiments.statistics.study import Entry, Study, grouped

INTERVAL_TERMS = {
    "± and p": "The number after ± is half the width of a 95% interval. A difference counts as"
    " clear if its p-value is below 0.05, after a correction for the number of comparisons.",
    "seed": "One repetition of a run, with other random numbers.",
}
# term: (the measure, setting or user that puts it in the glossary, or "" for always; its text)
_TERMS = {
    "learner": ("", "A method that ranks items, and learns from what users then do."),
    "step": ("", "One request: the learner ranks, a user answers, and the learner learns."),
    "k": ("", "How many places at the top of a ranking count."),
    "DCG": (
        "dcg_regret",
        "Discounted cumulative gain: the relevance of the top k items, added up with less weight"
        " for lower places. If one item was chosen, it is 1 with that item first, 0.63 with it"
        " second, 0.5 with it third, and 0 with it outside the top k.",
    ),
    "utility": (
        "utility_regret",
        "What the top k are worth to the user, by a score for each item that learners never see.",
    ),
    "regret": (
        "",
        "How far the DCG or the utility of a ranking falls short of the best possible one."
        " Lower is better, and 0 is perfect.",
    ),
    "logged user": ("logged", "Her only answer is the item that she chose according to the log."),
    "new user": ("mrr", "One who has no earlier row in the data. All others are returning."),
    "labels user": ("labels", "A simulated user who moves the page's most relevant items up."),
    "clicks user": (
        "clicks",
        "A simulated user who reads down the page and is likelier to click relevant items. The"
        " perfect one clicks nothing irrelevant, the navigational one tends to stop at her first"
        " good result, and the informational one clicks a lot. The position one overlooks lower"
        " places, and the trust one also clicks poor items that stand high.",
    ),
    "fitted user": (
        "fitted",
        "A simulated user who clicks as a click model says, which was fitted to a log of what was"
        " shown and clicked. An item's utility and relevance are its chance of a click once seen.",
    ),
    "alpha user, α": (
        "alpha",
        "A simulated user who answers with a better ranking. It closes at least the share α of the"
        " gap to the best one, so at α = 1 she gives the best ranking.",
    ),
    "exact-alpha user, α": (
        "exact-alpha",
        "A simulated user whose better ranking closes the share α of the gap to the best one on"
        " average, and no more.",
    ),
    "stingy user, α": (
        "stingy",
        "A simulated user who answers with about the worst ranking that still closes the share α"
        " of the gap to the best one.",
    ),
    "corrupt": ("corrupt", "The share of answers that are the worst of what the user looked at."),
    "fold": (
        "folds",
        "One division of the queries into those to learn from and those to test on. Results are"
        " the mean over all folds.",
    ),
    "noise": (
        "noise",
        "How much she misjudges each item. At 1 her errors are as large as the usual differences"
        " between items (σ).",
    ),
}
_EARNED_TERMS = {
    "utility": "On a log, what a ranking earned: the DCG of the item that was chosen.",
    "regret": "How far a ranking falls short; lower is better. DCG regret is against a perfect"
    " ranking, so 0 is perfect. On a log, utility regret is against the best fixed ranker in"
    " hindsight, so it is negative for a learner that beats that ranker.",
}


def terms(study: Study) -> dict[str, str]:
    used = {"", *study.table_measures}
    used |= {entry.settings["user"].partition(",")[0] for entry in study.entries}
    used |= {name for name in ("noise", "corrupt", "folds") if any(study.values(name))}
    found = {term: text for term, (need, text) in _TERMS.items() if need in used}
    for name in study.table_measures:
        if explanation := study.declarations[name].about:
            found[title_of(name, study.titles)] = explanation
    is_earned = any(entry.offers("earned_utility") for entry in study.entries)
    return found | (_EARNED_TERMS if is_earned else {}) | INTERVAL_TERMS


def about(study: Study) -> list[str]:
    firsts = [entries[0] for entries in grouped(study.entries, data_of)]
    sentences = [*(one for entry in firsts for one in _data(entry)), *map(_method, firsts)]
    return list(dict.fromkeys(sentences))


def _data(entry: Entry) -> Iterator[str]:
    sizes = dict(entry.runs[0].get("sizes", {}))
    data = capitalised(data_of(entry))
    if entry.offers("catalogue"):
        extent = extent_of(entry)
        users = counted(len(extent.users), "user")
        steps = f"{counted(entry.runs[0]['steps'], 'step')} by {users}"
        among = f", who choose among {counted(sizes['items'], 'item')}" if "items" in sizes else ""
        yield f"{data}: {steps}{among}{_span(extent, entry)}."
    elif sizes:
        each = "in the first fold, " if entry.folds else ""
        yield f"{data}: {each}{listed(f'{count:,} {name}' for name, count in sizes.items())}."


def _span(extent: Extent, entry: Entry) -> str:
    if entry.is_synthetic or not (entry.offers("fixed_requests") and is_date(extent.last)):
        return ""
    epoch = datetime.date(1970, 1, 1)
    first, last = (epoch + datetime.timedelta(one // DAY) for one in (extent.first, extent.last))
    if first == last:
        return f", all on {first}"
    return f", over the {number((last - first).days + 1, decimals=0)} days from {first} to {last}"


def _method(entry: Entry) -> str:
    is_together = entry.settings["ties"] == "together"
    if entry.offers("fixed_requests"):
        return (
            "The steps are replayed in the order of time. At each, a learner ranks all items, is"
            " scored by where it put the one that was chosen, and only then learns from it."
        ) + " Rows of equal time are all ranked before any is known." * is_together
    return (
        "At each step a learner ranks the items of one request, is scored on that ranking, and then"
        " learns from the answer of a simulated user."
    )
