import pytest

from lanewise import cache


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "dé jà"))
    return tmp_path / "dé jà"


def entries(home):
    return [path for path in home.rglob("*") if path.is_file()]


def test_keys_tell_parts_and_types_apart():
    parts = [("ab", "c"), ("a", "bc"), (b"ab", "c"), ("1",), (1,), ((1,),), ("\udcff",)]
    assert len({cache.key(*each) for each in parts}) == len(parts)


def test_round_trip_is_private(home):
    assert cache.get(cache.key("a")) is None
    cache.put(cache.key("a"), b"")
    assert cache.get(cache.key("a")) == b""
    assert (home / "lanewise").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b"", lambda b: b[:-1] + b"?"])
def test_damage_is_a_miss(home, damage):
    cache.put(cache.key("a"), b"contents")
    (entry,) = entries(home)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.get(cache.key("a")) is None


def test_unusable_folder_is_a_miss(home):
    home.write_text("a file is in the way")
    cache.put(cache.key("a"), b"contents")
    assert cache.get(cache.key("a")) is None


def test_a_failed_write_leaves_no_draft(home):
    (home / "lanewise/00/a").mkdir(parents=True)
    cache.put("00a", b"contents")
    assert entries(home) == []


def test_it_can_be_turned_off(home, monkeypatch):
    monkeypatch.setenv("LANEWISE_NO_CACHE", "1")
    cache.put(cache.key("a"), b"contents")
    assert not home.exists()


def test_size_is_capped(home, monkeypatch):
    monkeypatch.setattr(cache, "LIMIT_BYTES", 256 * 1000)
    for number in range(20):
        cache.put(f"00{number}", bytes(300))
    assert sum(entry.stat().st_size for entry in entries(home)) <= 1000
    assert cache.get("0019") == bytes(300)
