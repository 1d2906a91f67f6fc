"""Handoffs that must succeed: between ranks, paths, block sizes, layouts and kinds of cache."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from .processes import require, wait_until
from .servers import Endpoint, Spec
from .trial import Trial, grows

TCP = {"paths": ["tcp"]}
PREFILL = Spec("prefill", blocks=1024)
# Few blocks, so that a crowd preempts.
DECODE = Spec("decode", blocks=64)
DECODE_BY_TCP = replace(DECODE, settings={**TCP, "options": {"io-threads": 2, "quarantine-unstopped-readers": True}})


def equal(trial: Trial, prefill: Spec, decode: Spec, path: str = "local") -> None:
    """Prompts end before, at and after the end of a block, and the longest is computed in three chunks."""
    router = trial.fleet.router(*trial.use(prefill, decode))
    for tokens in (2, 16, 17, 18, 44, 100, 700):
        prompt = trial.prompt(tokens)
        trial.require_handoff(prompt, path, router)
        if tokens > 18:
            # What the load left in decode's prefix cache must be right for other requests too.
            for other in (prompt, prompt[: tokens // 2]):
                trial.require_equal(other, trial.decode.complete(other, max_tokens=2))
    single = trial.prompt(1)
    trial.require_equal(single, router.complete(single))
    trial.require_no_blocks()


def cached_prefix(trial: Trial, prefill: Spec, decode: Spec) -> None:
    _, server = trial.use(prefill, decode)
    first = trial.prompt(337)  # All but its last token fills whole blocks of 16, and the recurrent model's of 48.
    trial.require_handoff(first)
    with grows(server, 49, "prompt_tokens_by_source_total", source="external_kv_transfer"):
        before = server.metric("kvbridge_loaded_bytes_total")
        trial.require_handoff(first + trial.prompt(49))
    partial = server.metric("kvbridge_loaded_bytes_total") - before
    trial.require_handoff(trial.prompt(386))
    whole = server.metric("kvbridge_loaded_bytes_total") - before - partial
    require(partial < whole / 2, f"{partial} of {whole} bytes moved, although most of the prompt was cached")
    # With all of it cached there is nothing to load, and prefill must be told so.
    with grows(server, 0, "kvbridge_operations_total", operation="load"):
        trial.require_equal(first, trial.hand_over(first))
    trial.require_no_blocks()


def several_choices(trial: Trial) -> None:
    """The choices of one request share one offer."""
    prefill, decode = trial.use(PREFILL, DECODE)
    prompt = trial.prompt(100)
    with grows(decode, 1, "kvbridge_operations_total", operation="load"):
        reply = decode.complete(prompt, kv_transfer_params=prefill.offer(prompt), n=3, temperature=1, top_k=1)
    trial.require_equal(prompt, reply)
    trial.require_no_blocks()


def streamed_chat(trial: Trial) -> None:
    """As most clients ask: messages, through the router, with the reply streamed."""
    router = trial.fleet.router(*trial.use(PREFILL, DECODE))
    messages = [{"role": "user", "content": "Describe the old harbour on a cold morning, in a letter to the market."}]
    request = {"model": "model", "messages": messages, "temperature": 0, "max_tokens": 12, "stream": True}

    def text(endpoint: Endpoint) -> str:
        lines = endpoint.call("/v1/chat/completions", request).splitlines()
        events = [json.loads(each.removeprefix("data: ")) for each in lines if each.startswith("data: {")]
        return "".join(choice["delta"].get("content") or "" for each in events for choice in each["choices"])

    with grows(trial.decode, 1, "prompt_tokens_by_source_total", source="local_compute"):
        got, wanted = text(router), text(trial.alone)
    require(got and got == wanted, f"the reply is {got!r}, and one engine alone gives {wanted!r}")
    trial.require_no_blocks()


def both_ways(trial: Trial) -> None:
    """Two servers whose role is kv_both each prefill for the other."""
    one, other = Spec("both"), Spec("both", block_tokens=32)
    for pair in ((one, other), (other, one)):
        trial.use(*pair)
        trial.require_handoff(trial.prompt(100))
        trial.require_no_blocks()


def crowd(trial: Trial, prefill_spec: Spec, decode_spec: Spec) -> None:
    """64 requests that outgrow decode's cache, and 16 more whose clients leave."""
    prefill, decode = trial.use(prefill_spec, decode_spec)
    router = trial.fleet.router(prefill, decode)
    shared = trial.prompt(32)
    prompts = [(shared if number % 4 == 0 else []) + trial.prompt(20 + number) for number in range(64)]
    leavers = [trial.prompt(40 + number) for number in range(16)]
    offers = [prefill.offer(each) for each in leavers]
    preemptions, loads = decode.metric("num_preemptions_total"), decode.operations("load", result="OK")
    with ThreadPoolExecutor(len(prompts)) as clients:
        replies = [clients.submit(router.complete, each, max_tokens=24) for each in prompts]
        wait_until(lambda: decode.operations("load", result="OK") > loads, "the first load")
        for number, (prompt, offer) in enumerate(zip(leavers, offers, strict=True)):
            connection = decode.begin(prompt, kv_transfer_params=offer, max_tokens=600, stream=True)
            reply = connection.getresponse()
            if number % 8 == 7:
                reply.readline()
            reply.close()
            connection.close()
        for compared in [
            clients.submit(trial.require_equal, *each)
            for each in zip(prompts, (r.result() for r in replies), strict=True)
        ]:
            compared.result()
    require(decode.metric("num_preemptions_total") > preemptions, "no request was preempted")
    loaded = (decode.operations("load", result="OK") - loads) / decode.spec.ranks
    require(loaded >= len(prompts), f"only {loaded} prompts were loaded")
    trial.require_no_blocks()
