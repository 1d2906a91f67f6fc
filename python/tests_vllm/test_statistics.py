import msgspec

from kvbridge.vllm._statistics import Statistics


def test_the_log_line_sums_up_every_rank_after_the_trip_to_the_api_server():
    one, other = Statistics(), Statistics()
    one.record("load", "OK", "tcp", 2**20, 0.001)
    other.record("load", "OK", "tcp", 2**21, 0.003)
    other.record("load", "TIMED_OUT", "tcp", 2**20, 30)
    sent = msgspec.msgpack.encode(one.aggregate(other).to_dict())
    assert Statistics(msgspec.msgpack.decode(sent)).reduce() == {
        "load OK": 2,
        "load TIMED_OUT": 1,
        "loaded MiB": 3,
        "mean load ms": 2,
    }
