import re
from pathlib import Path

import pytest

from kvbridge.vllm._settings import Settings, address_of_worker


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"lisen": "127.0.0.1:1"}, "lisen"),
        ({"listen": "7000"}, "listen"),
        ({"hold_seconds": 0}, "hold_seconds"),
        ({"load_seconds": "soon"}, "load_seconds"),
        ({"allowed_hosts": "10.0.0.0/8"}, "allowed_hosts"),
    ],
)
def test_a_bad_setting_is_named(config, cause):
    with pytest.raises(ValueError, match=rf"\({cause}"):
        Settings.read(config)


def test_a_secret_among_the_settings_is_refused_and_not_repeated():
    with pytest.raises(ValueError, match="KVBRIDGE_SECRET") as refusal:
        Settings.read({"secret": "hunter2"})
    assert "hunter2" not in str(refusal.value)


def test_workers_take_consecutive_ports_unless_they_pick_their_own():
    assert address_of_worker("[::1]:7000", 3) == "[::1]:7003"
    assert address_of_worker("host:0", 3) == "host:0"


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "vllm.md").read_text()
    section = manual.partition("## Settings")[2].partition("\n## ")[0]
    first_column = "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", first_column)) == sorted(Settings.model_fields)
