from types import SimpleNamespace

import pytest

from kvbridge.vllm._params import MAX_RANKS, Offer, prompt_hash

OFFER = Offer("k" * 32, ("10.0.0.1:7000", "[fe80::1%eth0]:7001", "prefill-0.example:7002"))


def test_an_offer_survives_the_router():
    assert Offer.from_params({**OFFER.to_params(), "remote_host": None, "added_by_a_router": 1}) == OFFER


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version"),
        ({"version": None}, "version"),
        ({"key": 7}, "key"),
        ({"key": "short"}, "key"),
        ({"key": "k" * 129}, "key"),
        ({"key": "k" * 32 + "\n"}, "key"),
        ({"addresses": "a:1"}, "addresses"),
        ({"addresses": []}, "addresses"),
        ({"addresses": ["a:1"] * (MAX_RANKS + 1)}, "addresses"),
        ({"addresses": [["a:1"]]}, "HOST:PORT"),
        ({"addresses": ["a"]}, "HOST:PORT"),
        ({"addresses": ["a:1\nforged log line"]}, "HOST:PORT"),
        ({"addresses": ["\ud800:1"]}, "HOST:PORT"),
    ],
)
def test_a_malformed_offer_is_refused_without_its_text(change, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        Offer.from_params({"kvbridge": OFFER.to_params()["kvbridge"] | change})
    assert "forged" not in str(refusal.value)


def test_the_params_of_another_connector_are_named_as_such():
    with pytest.raises(ValueError, match="does prefill use this connector"):
        Offer.from_params({"do_remote_prefill": True, "remote_engine_id": "x"})


def test_the_hash_covers_all_that_decides_the_cache():
    plain = {"prompt_token_ids": [1, 2, 3], "lora_request": None, "cache_salt": None, "mm_features": []}
    position = SimpleNamespace(offset=0, length=2)
    changes = [
        {},
        {"prompt_token_ids": [1, 2, 4]},
        {"prompt_token_ids": [1, 2]},
        {"cache_salt": "tenant"},
        {"lora_request": SimpleNamespace(lora_name="tenant")},
        {"mm_features": [SimpleNamespace(identifier="cat", mm_position=position)]},
        {"mm_features": [SimpleNamespace(identifier="dog", mm_position=position)]},
    ]
    assert len({prompt_hash(SimpleNamespace(**plain | each)) for each in changes + changes}) == len(changes)
