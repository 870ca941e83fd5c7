"""What a reader must know before quoting a part's numbers."""

from collections.abc import Iterator

from regretlab.experiments.statistics.layout import Entry, Study


def caveats(study: Study) -> list[str]:
    return list(dict.fromkeys(text for entry in study.entries for text in _caveats(entry)))


def _caveats(entry: Entry) -> Iterator[str]:
    settings = entry.settings
    if entry.is_synthetic:
        yield "The data are synthetic: they show how learners behave, not how real people do."
    if entry.offers("fitted_utility") and not entry.offers("logged_choices"):
        yield (
            "Utility is a linear fit to the file's labels, and the user is simulated. DCG regret"
            " is measured on the labels, so it levels off above zero."
        )
    if entry.offers("fixed_requests") and entry.offers("logged_choices"):
        yield (
            "A replay measures how well the logged choices are predicted. The logged users never"
            " saw the learner's list, and might have chosen otherwise if they had."
        )
        if entry.offers("fitted_utility"):
            yield (
                "A log has no true utility. Utility regret rests on a model that was fitted to the"
                " log in hindsight; DCG regret needs no model, and so comes first."
            )
        if not (settings["names"] or entry.offers("growing_catalogue")):
            yield (
                "The catalogue is every item in the log, also those that first appear later."
                " That is the learners' one look-ahead, and --catalogue growing removes it."
            )
    if entry.offers("click_model"):
        yield (
            "The user is a model of the log's clicks, and knows only the items that the log holds."
            " The intervals show the noise of the simulation, not the error of that model."
        )
    if entry.resamples_users:
        yield (
            "The bootstrap over users holds the learner's path fixed: it shows how the mean depends"
            " on who is counted, not what the learner would have learned from other users."
        )
    if settings["patience"]:
        yield (
            "Users who give up ask no more, so regret covers only the requests that were served,"
            " and those differ between learners. Read it beside the share served."
        )
