"""Folders written by version 1 from the example drawings. Later releases must open them as they are."""

from pathlib import Path

from aradata.vision.store import FeatureStore
from smallcap import Datastore, SmallCap
from smallcap.datastore import Query

FIXTURES = Path(__file__).parents[2] / "fixtures"


def test_version_1_opens():
    red_car = FeatureStore(FIXTURES / "features-v1")["5"]
    (ranking,) = Datastore(FIXTURES / "datastore-v1").rank([Query("5", set(), red_car.embedding)], 4, "cpu")
    retrieved = [hit.caption for hit in ranking.hits]
    assert [caption.split()[0] for caption in retrieved] == ["سيارة"] * 4
    model = SmallCap.from_pretrained(FIXTURES / "smallcap-v1", "cpu")
    assert model.generate([red_car.regions], [retrieved]) == ["خيمة سوداء"]  # wrong, but what this toy wrote


def test_version_1_with_a_copy_head_opens():
    red_car = FeatureStore(FIXTURES / "features-v1")["5"].regions
    model = SmallCap.from_pretrained(FIXTURES / "smallcap-v1-copy-head", "cpu")
    assert model.generate([red_car] * 2, [["سيارة حمراء"], []]) == ["سيارة حمراء", "خيمة صغيرة في الشارع"]
