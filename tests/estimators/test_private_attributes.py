"""Each private attribute that a detector reads. If a library renames one, a test fails and no detector goes quiet."""

import numpy as np
import pytest
from pytest import approx
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from auditor.estimators.introspection import output_config
from auditor.estimators.libraries import library_of
from auditor.estimators.recipe import RecipeMaker
from auditor.estimators.training_rows import remembered_class_share, rows_seen
from auditor.estimators.training_statistics import training_statistic

X = np.random.default_rng(0).normal(size=(300, 3))
y = (X[:, 0] + np.random.default_rng(1).normal(size=300) > 0.8).astype(int)
TRAIN, OTHER = np.arange(200), np.arange(100, 300)
TREE, FOREST = DecisionTreeClassifier(min_samples_leaf=5), RandomForestClassifier(20, random_state=0)


def fitted(estimator):
    return clone(estimator).fit(X[TRAIN], y[TRAIN])


@pytest.mark.parametrize("estimator", [StandardScaler(), KNeighborsClassifier(), SVC(), GaussianNB(), TREE, FOREST])
def test_the_number_of_training_rows_is_read(estimator):
    assert rows_seen(fitted(estimator)) == 200


@pytest.mark.parametrize(
    "estimator",
    [
        TREE,
        FOREST,
        GaussianNB(),
        LinearDiscriminantAnalysis(),
        KNeighborsClassifier(),
        GradientBoostingClassifier(n_estimators=2),
        HistGradientBoostingClassifier(max_iter=2),
    ],
)
def test_the_class_share_is_read(estimator):
    assert remembered_class_share(fitted(estimator)) == approx(y[TRAIN].mean(), abs=0.02)


@pytest.mark.parametrize(
    "estimator", [StandardScaler(), KNeighborsClassifier(), SVC(), GaussianNB(), LogisticRegression(), TREE, FOREST]
)
def test_only_the_training_rows_give_the_training_statistic(estimator):
    difference = training_statistic(fitted(estimator), X, y)
    assert np.abs(difference(TRAIN)).sum() < np.abs(difference(OTHER)).sum() / 20


def test_set_output_survives_in_the_recipe():
    recipe = RecipeMaker(0).fresh(StandardScaler().set_output(transform="pandas"))
    assert output_config(recipe) == {"transform": "pandas"}
    assert hasattr(recipe.fit_transform(X), "iloc")


@pytest.mark.parametrize(
    ("package", "name", "settings"),
    [
        ("xgboost", "XGBClassifier", {"early_stopping_rounds": 5}),
        ("lightgbm", "LGBMClassifier", {"verbose": -1}),
        ("catboost", "CatBoostClassifier", {"early_stopping_rounds": 5, "allow_writing_files": False, "verbose": 0}),
    ],
)
def test_early_stopping_is_read(package, name, settings):
    kind = getattr(pytest.importorskip(package), name)
    model = kind(n_estimators=200, learning_rate=0.3, **settings)
    library = library_of(model)
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], **library.stopping_options(5))
    assert 1 <= library.rounds_kept(model) < 100
    quiet = {key: value for key, value in settings.items() if key != "early_stopping_rounds"}
    assert library.rounds_kept(kind(n_estimators=3, **quiet).fit(X, y)) is None
