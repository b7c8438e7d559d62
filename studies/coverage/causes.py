"""Why a scenario falls short, for the study's table of exceptions."""

MANY_PARAMETERS = "The fits differ by dozens of noisy parameters, which the losses can't tell from a real difference"
COSINES = "The cosines in use vary a little less than the mean does; within simulation error of the target"

TIED = "At an exact tie the set alone uses all of alpha, and the ranks may err too"

CAUSES = {
    "MAPE, n 4,000": TIED,
    "Macro F1, a class of 5%, n 4,000": TIED,
    "2 recipes, 2 seeds": "Each variance rests on two runs, which now and then lie close in both recipes",
    "5 mildly different sites as folds": "Five sites show so mild a difference only some of the time",
    "30 weak features more, n 500, V 10": MANY_PARAMETERS,
    "12 fits on 25 noise features each, n 400, V 5": MANY_PARAMETERS,
    "The same near chance": "Log loss near chance hardly varies, so it understates the noise of fitting",
    "Lasso, n 60, V n": "One row in 60 can change the chosen features, so the widening along the path is too small",
    "Forward selection, equal features, n 300, V 5": "Unstable: one row can change which of the equals are chosen",
    "Ridge on 80 features, n 60, V 5": "Unstable: the lightly penalised fits pass through every training row",
    "Classifiers of random labels, n 300, V 10": "Unstable: the fits are pure noise, so the folds err together",
    "Autocorrelation 0.5, 400 times": COSINES,
    "Panel of 10 series, 60 times": COSINES,
    "Faint slow drift, 400 times": "The drift is slow enough that even the few cosines in use miss part of it",
}
