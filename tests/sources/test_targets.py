"""The goal and the milestones are extracted from each layout of the targets section, also after a paste."""

import pytest

from leanscaffold.sources.read import read_text
from tests.sources.samples import FIXTURE_DIRECTORY, MISSION_FORMATTERS, make_mission_description

CASES = {
    case_header.split(" | ")[0]: (case_header.split(" | ")[1:], section_text)
    for case in (FIXTURE_DIRECTORY / "targets.txt").read_text().split("\n=== ")[1:]
    for case_header, _, section_text in [case.partition("\n")]
}


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
@pytest.mark.parametrize("case", CASES)
def test_goal_and_milestones(case, text_format):
    expected_phrases, section_text = CASES[case]
    (mission,) = read_text(
        MISSION_FORMATTERS[text_format](make_mission_description(section_text)), "mission.txt"
    ).missions
    target_texts = [f"{target.title}: {target.text}" for target in mission.targets]
    assert len(target_texts) == len(expected_phrases), target_texts
    assert all(phrase in text for phrase, text in zip(expected_phrases, target_texts, strict=True)), target_texts
    assert [target.role for target in mission.targets] == ["goal"] + ["milestone"] * (len(expected_phrases) - 1)
    assert len(mission.sections) == 7
