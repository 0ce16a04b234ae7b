"""Stage 1, and counting: what is too long is cut to its ends, and the rest can be read."""

import re
from contextlib import closing

import pytest

from tests.core.context.harness import LoopHarness, Tokenizer, page, picture
from tests.emulators.anthropic import call, say
from tests.rig.world import last_result, results_of, text_of


async def test_output_within_the_limit_is_whole_when_fresh_even_across_a_compaction(harness):
    pages = [page(step, 10_000) for step in range(16)]

    await harness.do("Print", *map(harness.prints, pages), say("Done."))

    assert [last_result(request) for request in harness.requests[1:]] == pages
    assert harness.frames() > 2


async def test_the_results_of_one_reply_share_half_the_budget(harness):
    task = await harness.do(
        "Print", [harness.prints(page(n, 9000)) for n in range(12)], say("Done.")
    )

    results = [result["content"] for result in results_of(harness.requests[-1])]
    assert sum(map(harness.count, results)) <= 15_000
    for number, result in enumerate(results):
        assert result.startswith(f"start-{number}.") and result.endswith(f"end-{number}.")
        if saved := re.search(r"is in (\S+);", result):
            result = next(task.place.root.rglob(saved[1])).read_text()
        assert result == page(number, 9000)


async def test_a_message_over_8000_characters_goes_to_a_file(harness):
    await harness.do(page("short", 7990), say("Read."))
    assert page("short", 7990) in text_of(harness.requests[-1])

    task = await harness.begin(page("long", 8100, "line of words\n"))
    path = re.search(r"is in (\S+);", task.events[0].shown)[1]
    await harness.work(task, call("file_read", path=path, keyword="middle-long"), say("Read."))

    first = text_of(harness.requests[-2])
    assert "start-long" in first and "end-long" in first and "middle-long" not in first
    assert "middle-long." in last_result(harness.requests[-1])


@pytest.mark.parametrize("characters", [1.5, 3, 4.5])
async def test_the_budget_is_used_and_kept_in_the_tokens_that_the_server_reports(
    tmp_path, characters
):
    with closing(LoopHarness(tmp_path, 12_000, Tokenizer(characters))) as harness:
        await harness.do("Print", *(harness.prints(page(n, 3000)) for n in range(16)), say("Done."))

    assert 8000 < max(harness.tokens) <= 12_000


async def test_chinese_and_pictures_fit_with_no_usage_reported(tmp_path):
    with closing(LoopHarness(tmp_path, tokenizer=Tokenizer(wide=1.5, reports=False))) as harness:
        request = page("request", 3000, "请总结这些图片")
        task = await harness.begin(request, images=(picture(1568),) * 10)
        pages = (harness.prints(page(n, 10_000, "日本語と한국어")) for n in range(5))
        await harness.work(task, *pages, say("好"))

    assert max(harness.tokens) <= 30_000
    assert all(request in text_of(each) for each in harness.requests)
    assert "pictures from number 3 on are not shown" in text_of(harness.requests[0])


async def test_a_server_that_reports_absurd_usage_does_not_cost_the_request(tmp_path):
    with closing(LoopHarness(tmp_path, 4000, Tokenizer(characters=0.01))) as harness:
        await harness.do(
            page("request", 600), harness.prints("one"), harness.prints("two"), say("Done.")
        )

    assert all(page("request", 600) in text_of(request) for request in harness.requests)
