from random import Random

from mhqa_plugin.storage.cache import ResultCache


class Squares:
    cache_key = "squares"

    def __call__(self, numbers):
        return [[number**2] * 20 for number in numbers]


def test_a_damaged_cache_gives_the_same_results(tmp_path, caplog):
    path, numbers, random = tmp_path / "cache.sqlite", list(range(60)), Random(0)

    def results():
        with (cache := ResultCache()).kept_in(path):
            return cache.results(Squares(), Squares(), numbers)

    expected, whole = results(), path.read_bytes()
    for place in random.sample(range(len(whole)), 60):
        for damaged in (whole[:place], whole[:place] + b"7" + whole[place + 1 :]):
            path.write_bytes(damaged)
            assert results() == expected
    assert "damaged results" in caplog.text
