import re

import pytest
from django.utils.html import strip_tags

from annotation.models import Role
from tests.support.cast import MODERATE, NORMAL, Study
from tests.support.graded import add_graded


def text(reply):
    assert reply.status_code == 200
    return re.sub(r"\s+", " ", strip_tags(reply.text))


def add_table(study, counts):
    """True negatives, false positives, false negatives and true positives of bob against alice."""
    cells = [(first, second) for first in (NORMAL, MODERATE) for second in (NORMAL, MODERATE)]
    passes = [
        ({study.alice.user: first, study.bob.user: second}, first)
        for (first, second), count in zip(cells, counts, strict=True)
        for _ in range(count)
    ]
    add_graded(study.project, passes)


@pytest.mark.parametrize(
    ("counts", "kappa", "ac1", "sensitivity"),
    [((163, 4, 4, 81), "0.93", "0.94", "95%"), ((163, 11, 4, 74), "0.86", "0.89", "95%")],
)
def test_the_page_shows_the_papers_figures(study, counts, kappa, ac1, sensitivity):
    add_table(study, counts)
    interval = r"0\.\d\d to 0\.\d\d, n = 252"
    summary = text(study.maria.open("quality/"))
    assert re.search(rf"Referable target .{{,30}} {kappa} {interval} {ac1} {interval}", summary)
    assert re.search(rf"bob 252 20.0 s .*? {sensitivity} \S+ n = {sum(counts[2:])} ", summary)
    assert "a consensus that the grader contributed to" in summary

    detail = text(study.maria.open("quality/", question="target.referable"))
    assert re.search(rf"alice and bob .{{,30}} {kappa} {interval} {ac1} {interval}", detail)
    assert "Rows: alice. Columns: bob. NoYes No {} {} Yes {} {}".format(*counts) in detail


def test_too_little_data_says_how_much_more_is_needed(study):
    assert "once graders have finished some photographs" in text(study.maria.open("quality/"))
    assert "No photograph has two" in text(study.maria.open("quality/", question="question.dr"))
    add_table(study, (2, 0, 0, 1))
    summary = text(study.maria.open("quality/"))
    assert "Too few n = 3, needs 7 more" in summary
    assert "1.00" not in summary


def test_another_target_can_be_chosen_and_an_unknown_one_is_not_found(study):
    add_table(study, (2, 0, 0, 1))
    page = text(study.maria.open("quality/", target="target.any_dr"))
    assert "Each grader on Any diabetic retinopathy" in page
    assert study.maria.open("quality/", target="question.dr").status_code == 404
    assert study.maria.open("quality/", question="nonsense").status_code == 404


def test_only_managers_see_quality(study):
    assert study.alice.open("quality/").status_code == 403
    assert study.join("stranger").open("quality/").status_code == 404


def dispute(study, first=NORMAL, second=MODERATE):
    study.add()
    study.alice.grade(first)
    study.bob.grade(second)


@pytest.mark.parametrize("roles", [[], [Role.GRADER], [Role.ADJUDICATOR]])
def test_disputes_that_wait_count_in_agreement_whoever_looks(study, roles):
    add_table(study, (3, 0, 0, 2))
    for _ in range(5):
        dispute(study)
    page = text(study.join("vera", Role.MANAGER, *roles).open("quality/"))
    assert re.search(r"Referable target 50% \S+ n = 10", page)
    assert re.search(r"Sent to an adjudicator ?50% \S+ n = 10", page)
    assert "5 photographs await an adjudicator" in page


def test_agreements_made_since_a_waiting_dispute_do_not_flatter_sensitivity(study):
    add_table(study, (0, 0, 0, 3))
    dispute(study)
    add_table(study, (0, 0, 0, 10))
    page = text(study.maria.open("quality/"))
    assert "only the 3 photographs queued before" in page
    assert "100%" not in page.split("Each grader on")[1]
    study.carol.grade(MODERATE)
    assert re.search(r"alice 14 .*? 93% \S+ n = 14", text(study.maria.open("quality/")))


@pytest.mark.parametrize("query", [{}, {"question": "question.dr"}])
def test_an_adjudicator_cannot_tell_who_said_what_in_a_waiting_dispute(db, query):
    def seen(slug, *answers):
        study = Study(slug)
        add_table(study, (6, 2, 0, 4))
        dispute(study, *answers)
        ada = study.join("ada", Role.MANAGER, Role.ADJUDICATOR)
        return text(ada.open("quality/", **query)).replace(slug, "")

    assert seen("leeds", NORMAL, MODERATE) == seen("derby", MODERATE, NORMAL)


def test_a_grader_who_may_amend_cannot_tell_that_a_colleague_differed(study):
    alice = study.join("alice", Role.MANAGER, Role.GRADER)
    dispute(study)
    page = text(alice.open("quality/"))
    assert "leave out 1 photograph" in page
    assert "adjudicator" not in page


def test_a_figure_that_cannot_be_had_says_why(study):
    add_table(study, (3, 0, 0, 0))
    page = text(study.maria.open("quality/"))
    assert "Agreement (κ) on Referable Too few n = 3, needs 7 more" in page
    assert "alice 3 Too few n = 3, needs 7 more" in page
    add_table(study, (7, 0, 0, 0))
    assert "Undefined all alike, n = 10" in text(study.maria.open("quality/"))


def test_grades_that_were_not_timed_do_not_count_towards_the_median_time(study):
    study.add()
    study.alice.grade(seconds=12)
    study.bob.grade()
    assert "Median time Too few n = 1, needs 9 more" in text(study.maria.open("quality/"))
