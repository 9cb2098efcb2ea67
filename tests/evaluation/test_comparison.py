import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from fsl.evaluation.comparison import against_champion, against_chance
from fsl.evaluation.evidence import Evidence
from fsl.evaluation.paired import Paired
from fsl.evaluation.selection import grouped_folds
from fsl.reports.tables import markdown

NAMES = np.array(list("abc"))


def evidence(photos, ours_wrong=(), theirs_wrong=(), groups=None, suggested=()):
    labels, rows = np.arange(photos) % 3, np.arange(photos)
    answers = [NAMES[(labels + np.isin(rows, wrong)) % 3] for wrong in (ours_wrong, theirs_wrong)]
    groups = rows if groups is None else groups
    return Evidence(NAMES[labels], np.array(answers), groups, np.isin(rows, suggested))


def verdict(*arguments, **options):
    return evidence(*arguments, **options).weighed(lambda scores: against_champion(scores, 5))[0]


@given(st.lists(st.tuples(*[st.sampled_from("abcd")] * 3), min_size=1, max_size=40))
def test_the_figures_are_scikit_learns_and_lie_in_their_interval(rows):
    truth, *answers = np.array(rows).T
    scores = Paired.of(truth, np.array(answers), np.arange(len(rows)))
    expected = [f1_score(truth, one, labels=np.unique(truth), average="macro") for one in answers]
    assert scores.macro_f1 == pytest.approx(100 * np.array(expected))
    assert scores.interval[0] <= scores.difference <= scores.interval[1]


def test_one_photos_luck_decides_nothing():
    assert verdict(30, [], [0]).outcome == verdict(30, [0], []).outcome == "held"
    assert verdict(300, [], range(10)).outcome == "promoted"
    assert verdict(300, range(10), []).outcome == "refused"


def test_as_many_more_photos_as_it_asks_for_settle_it():
    held = verdict(60, range(3), range(3, 8))
    times = 1 + -(-held.more_photos // 60)
    assert (held.outcome, times > 1) == ("held", True)
    assert verdict(60 * times, range(3 * times), range(3 * times, 8 * times)).outcome == "promoted"


def test_frames_of_one_place_count_as_one():
    apart, together = (
        evidence(60, [], range(9), g).paired() for g in (None, np.arange(60).clip(8))
    )
    assert together.draws.std() > 1.5 * apart.draws.std()


def test_a_gain_overall_does_not_excuse_one_class():
    refused = verdict(600, range(0, 90, 3), [*range(1, 150, 3), *range(2, 150, 3)])
    assert refused.outcome == "refused"
    assert "recall of a falls from 100.0 to 85.0" in refused.reason


def test_random_checks_outweigh_suggested_photos():
    assert verdict(300, range(10), range(200, 300), suggested=range(150, 300)).outcome == "refused"
    assert "30 of the photos were suggested" in verdict(30, suggested=range(30)).reason


@pytest.mark.parametrize(
    ("photos", "wrong", "outcome"), [(30, 5, "promoted"), (9, 4, "held"), (300, 190, "refused")]
)
def test_a_first_model_must_clearly_beat_chance(photos, wrong, outcome):
    assert against_chance(evidence(photos, range(wrong)).paired(), 3).outcome == outcome


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["", *"pqrstuvw"])), min_size=1))
def test_a_group_stays_in_one_fold(rows):
    labels, groups = np.array(rows).T
    folds = grouped_folds(labels, groups)
    assert all(len(set(folds[groups == name])) == 1 for name in groups)
    assert (folds[groups == ""] == -1).all()


def test_a_class_name_stays_text_in_markdown():
    row = markdown([{"Class": "[a](b) | <i> _c_ oil_spill"}]).splitlines()[-1]
    assert row == r"| \[a\](b) \| \<i\> \_c\_ oil_spill |"
