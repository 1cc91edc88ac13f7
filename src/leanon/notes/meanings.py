"""What leanon's own notes mean for a reader who does not program. A plugin gives a `meaning`."""

# In each text, {} stands for the note's features. A code that is not here shows its finding, and
# one with "" is of no concern to that reader.
MEANINGS = {
    "absent_class": "Some outcomes that the model can predict never occur in these rows, so this "
    "report does not show how it does on them.",
    "answers_vary": "The model does not always give a row the same answer, so all figures are "
    "approximate.",
    "assumed_order": "The model does not name its outputs, so their order was assumed. Ask the "
    "author to confirm it: a wrong order would make the figures wrong.",
    "assumed_regression": "The target has only a few whole numbers, which were taken as amounts "
    "and not as categories.",
    "assumed_task": "The model does not say what kind of answer it gives, so that was assumed. Ask "
    "the author to confirm it.",
    "background": "",
    "class_weights": "Some outcomes count more than others in the score, so it is not that of an "
    "average row.",
    "class_weights_unused": "The model was built to favour some outcomes, and the score does not "
    "allow for that. A strong feature may rank too low.",
    "clipped": "In some rows the model is completely sure, and wrong. Those few rows drive the "
    "ranking.",
    "correlated": "Some features carry much the same information: {}. One can stand in for "
    "another, so read their figures together, and do not rely on their order.",
    "credited_by_name": "",
    "custom_objective": "The model's raw output may not be on the scale of the target. Ask the "
    "author to confirm the units.",
    "dates_split_at_random": "The model was checked on rows from the same period that it learned "
    "from. It may do worse on later dates.",
    "dead_feature": "These rows do not vary enough in {} to show whether the model leans on that. "
    "A zero there does not mean that it is unused.",
    "dependent_rows": "Neighbouring rows look alike, as in a time series. If they depend on each "
    "other, the figures are less certain than their intervals show.",
    "derived_columns": "",
    "different_units": "The results are in different units. Their orders can be compared, and "
    "their sizes cannot.",
    "doubtful_blocks": "Some columns may be parts of one feature, but are listed apart. That can "
    "understate the feature.",
    "doubtful_correlation": "",
    "few_held_out_rows": "There are too few held-out rows to tell whether the model gains from {} "
    "on new rows.",
    "few_rows": "The figures for {} rest on few rows, and are less certain than their intervals "
    "show.",
    "fitted_model": "This model was fitted for this report, with ordinary settings. It is not a "
    "model in use, which may lean on other features.",
    "grouped_rows": "The rows come in groups. The figures show what matters within a group, and "
    "not between groups.",
    "ignored_argument": "A setting that the author asked for, such as weights, had no effect on "
    "some figures. The notes in the last section say which.",
    "impurity_only": "The model spends many splits on {}, but these rows show no clear gain from "
    "that.",
    "lone_rows": "Rows that are alone in their group were left out.",
    "ndcg_convention": "",
    "ndcg_ties": "The model gives many rows the same rank, and the score depends on how those ties "
    "are broken.",
    "no_impurity": "",
    "no_interval": "Some figures have no interval, so it is unknown how far they could be chance.",
    "no_jackknife": "Weak features are less certain than their intervals show.",
    "no_training_importance": "The figures were not compared with those on the training rows, so "
    "this report cannot tell what the model only memorised.",
    "objective_score": "The model is judged here by another score than the one that it was built "
    "for.",
    "offset": "The model was built with a correction for each row, such as its exposure, which "
    "these figures leave out.",
    "one_hot_rebuilt": "",
    "random_model": "The model does not always give a row the same answer. That noise is in every "
    "figure, also of a feature that it does not use.",
    "raw_margins": "The model's output does not look like a probability, so the score may mean "
    "little. Ask the author to confirm the units.",
    "row_labels": "",
    "saved_model": "",
    "shifted_mean": "On average the predictions are clearly off from what happened in these rows. "
    "That can distort the ranking.",
    "slower_engine": "",
    "small_segments": "Some segments have few rows, so their figures are rough.",
    "training_rows_only": "The model leans on {} for the rows that it learned from, but gains "
    "little or nothing from that on new rows. It has probably memorised noise.",
    "unpaired": "The differences may be more certain than their intervals show.",
    "weak_baseline": "These rows do not show that the model predicts better than a guess. The "
    "ranking then shows what it leans on, and not what predicts the target.",
}
