"""The report's warnings on how to read the numbers, chosen by the data and settings used."""

from collections.abc import Iterator

from regretlab.experiments.statistics.study import Entry, Study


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
            yield _utility_on_a_log(entry)
        if settings["ties"] != "together":
            yield (
                "Rows of equal time were played one after another, so each could be predicted from"
                " the others. --ties together, the default, ranks them all before any is known."
            )
        if not (settings["names"] or entry.offers("growing_catalogue")):
            yield (
                "The catalogue is every item in the log, also those that first appear later."
                " --catalogue growing, the default, has no such look-ahead."
            )
    if entry.offers("click_model") and not entry.runs[0].get("fit_errors"):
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
            " and those differ between learners. The share served therefore names the winner."
        )


def _utility_on_a_log(entry: Entry) -> str:
    if entry.offers("earned_utility"):
        return (
            "Utility regret is the DCG that the best fixed ranker in hindsight earned, less what"
            " the learner earned. It is negative where a learner beats that ranker, and it puts"
            " learners in the same order as DCG regret does."
        )
    if entry.has_logged_user:
        return (
            "These runs have an earlier release's definition of utility regret: how far a page is"
            " from the best one by a model that was fitted to the log. That favours learners which"
            " resemble the model, so it names no winner here."
        )
    return "The user is simulated, and her utility is a model that was fitted to the log."
