import numpy as np
import pytest
import torch

from mhqa_plugin.corpus.index import embedding
from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.corpus.index.embedding import Embedding, why_unembedded
from mhqa_plugin.corpus.index.vectors import VECTORS, FileRows, Vectors
from tests.disk import write_files
from tests.retrieval.stand_ins import CountingEmbedder

FILES = {"yard/a.md": "# Fleet\n\nA boat.\n\n## Gear\n\nA rope.", "b.txt": "A crane."}


@pytest.fixture
def update(tmp_path):
    write_files(tmp_path / "docs", FILES)

    def update(files=None, is_forced=False, has_model=True):
        """Gives the index, and the texts that were embedded."""
        docs, embed = write_files(tmp_path / "docs", files or {}), CountingEmbedder()
        given = Embedding(embed, is_forced) if has_model else None
        return update_index([docs], tmp_path / "index", embedding=given).index, embed.texts

    return update


def test_only_new_text_is_embedded_with_its_path_and_headings(update, tmp_path):
    assert "yard > a > Fleet > Gear: Gear\n\nA rope." in update()[1]
    assert update()[1] == []
    index, texts = update({"yard/a.md": FILES["yard/a.md"].replace("rope", "vessel")})
    assert texts == ["yard > a > Fleet > Gear: Gear\n\nA vessel."] and not why_unembedded(
        index, "counting"
    )
    (tmp_path / "docs" / "yard").rename(tmp_path / "docs" / "dock")
    assert [text[:4] for text in update()[1]] == ["dock", "dock"]


def test_vectors_go_with_their_text_even_where_no_model_is_at_hand(update, tmp_path):
    update()
    (tmp_path / "docs" / "b.txt").unlink()
    index, _ = update(has_model=False)
    assert Vectors.load(index.folder).files.keys() == index.sizes.keys()
    update({"yard/a.md": "Other."}, has_model=False)
    assert not (index.folder / VECTORS).exists()


@pytest.mark.parametrize("limit", ["MOST_OF_FILE", "MOST_OF_CORPUS"])
def test_what_is_very_large_is_embedded_only_on_request(update, monkeypatch, limit):
    monkeypatch.setattr(embedding, limit, 1)
    index, texts = update()
    assert len(texts) == (limit == "MOST_OF_FILE")
    assert why_unembedded(index, "counting").startswith(f"{3 - len(texts)} of 3 passages have no")
    assert not why_unembedded(update(is_forced=True)[0], "counting") + why_unembedded(
        update()[0], "counting"
    )


@pytest.mark.parametrize("place", [0, 20, -1])
def test_damaged_vectors_are_not_used_and_are_made_anew(update, place):
    data = bytearray((path := update()[0].folder / VECTORS).read_bytes())
    data[place] ^= 0x55
    path.write_bytes(data)
    assert not Vectors.load(path.parent).files and len(update()[1]) == 3


def test_the_nearest_are_those_of_a_loop_and_torch_keeps_its_threads():
    matrix = np.random.default_rng(0).integers(-127, 128, (50, 24), np.int8)
    vectors, threads = (
        Vectors("", {"k": FileRows("", np.arange(50), matrix)}),
        torch.get_num_threads(),
    )
    cosines = [row @ matrix[7].astype(float) / np.linalg.norm(row.astype(float)) for row in matrix]
    expected = [f"k:{n}" for n in sorted(range(50), key=lambda n: -cosines[n])]
    torch.set_num_threads(2)
    try:
        assert vectors.nearest(matrix[7], 5) == expected[:5] and torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert vectors.nearest(matrix[7], 5, vectors.mask(set(expected[3::20]))) == expected[3::20]
