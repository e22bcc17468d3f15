"""Results that are read together are those that would be read one by one."""

import random

from irguard.isolation.cache import ResultCache
from irguard.isolation.dependencies import Dependency, Observations, Source
from irguard.store import DiskStore

KEYS = ["a", "b", "c", "d"]


def test_random_changes_never_leave_a_stale_result_in_a_bundle(tmp_path, monkeypatch):
    chance, store, environment = random.Random(0), DiskStore(tmp_path), dict.fromkeys(KEYS, "0")
    read, get, bundled = [], DiskStore.get, 0
    monkeypatch.setattr(DiskStore, "get", lambda self, key: read.append(key) or get(self, key))
    for _ in range(40):
        if chance.random() < 0.4:
            environment[chance.choice(KEYS)] = chance.choice("01")
        keys = chance.choice([KEYS, KEYS, KEYS[::-1], KEYS[:2]])
        cache = ResultCache(store, dict(environment), str(tmp_path), reads=True)
        read.clear()
        together = cache.get_all(keys)
        bundled += not any(" result " in key and " bundle " not in key for key in read)
        for key, result in zip(keys, together, strict=True):
            right = key + environment[key]
            assert result == right or (result is None and cache.get_all([key]) == [None])
            if result is None:
                # One that is not repeatable keeps its neighbours out of a bundle too.
                used = Observations({Dependency(Source.VARIABLE, key): None}, "once" * (chance.random() < 0.2))
                cache.put(key, [cache.group(used)], right)
        cache.save_bundles()
        cache.save()
    assert bundled > 5


def test_a_value_whose_class_has_moved_reads_as_absent(tmp_path, monkeypatch):
    store = DiskStore(tmp_path)
    store.put("key", DiskStore(tmp_path))
    assert store.get("key") == store
    monkeypatch.delattr("irguard.store.DiskStore")
    assert store.get("key") is None
