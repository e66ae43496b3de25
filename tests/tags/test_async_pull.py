"""Waiting for patches."""

import asyncio
import functools

import pytest

from sxml import ListSink, ParseError, SxmlParser
from tests.tags.helpers import sketch, streaming, write_all


def run_async(test):
    """A lost wake-up fails the test instead of hanging it."""

    @functools.wraps(test)
    def run(**arguments):
        asyncio.run(asyncio.wait_for(test(**arguments), 60))

    return run


async def waiting(parser, count=1):
    tasks = [asyncio.create_task(parser.pull()) for _ in range(count)]
    await asyncio.sleep(0)
    assert not any(task.done() for task in tasks)
    return tasks


async def follow(parser):
    events = []
    async for patch in parser:
        patch.apply(events)
    return events


@run_async
async def test_pull_waits_for_a_write_and_gives_none_after_the_last_patch():
    parser = SxmlParser()
    [task] = await waiting(parser)
    parser.write("a")
    assert sketch((await task).append) == ["a"]
    parser.write("b")
    parser.end()
    assert (await parser.pull()).delta == "b"
    assert [await parser.pull(), await parser.pull()] == [None, None]


@run_async
async def test_a_write_that_gives_no_patch_is_not_the_end():
    parser = SxmlParser()
    [task] = await waiting(parser)
    parser.write("")
    parser.write("中".encode()[:2])
    await asyncio.sleep(0)
    assert not task.done()
    parser.write("中".encode()[2:])
    assert sketch((await task).append) == ["中"]


@run_async
async def test_async_for_follows_a_writer():
    parser = SxmlParser(legal_tags=[streaming("a"), "b"])
    reader = asyncio.create_task(follow(parser))
    for char in "x<a>1</a><b>2</b>y":
        parser.write(char)
        await asyncio.sleep(0)
    parser.end()
    assert sketch(await reader) == ["x", "a[1]", "b[2]", "y"]


@run_async
async def test_several_waiters_get_one_patch_each_in_order():
    parser = SxmlParser()
    tasks = await waiting(parser, 5)
    parser.write("<a/><b/>")
    await asyncio.gather(*tasks[:2])
    parser.write("<c/>")
    await tasks[2]
    parser.end()
    patches = await asyncio.gather(*tasks)
    assert [patch and patch.append[0].type for patch in patches] == ["a", "b", "c", None, None]


@pytest.mark.parametrize("cancel_first", [True, False])
@run_async
async def test_a_cancelled_waiter_takes_no_patch(cancel_first):
    parser = SxmlParser()
    cancelled, other = await waiting(parser, 2)
    steps = [cancelled.cancel, lambda: parser.write("a")]
    for step in steps if cancel_first else reversed(steps):
        step()
    assert sketch((await other).append) == ["a"]
    assert cancelled.cancelled()


@run_async
async def test_pulling_again_after_a_timeout():
    parser = SxmlParser()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(parser.pull(), 0.001)
    parser.write("a")
    assert sketch((await parser.pull()).append) == ["a"]


@run_async
async def test_the_writer_can_be_another_thread():
    text = "x<a>中</a>" * 2000
    parser = SxmlParser(legal_tags=[streaming("a")])
    events, _ = await asyncio.gather(follow(parser), asyncio.to_thread(write_all, parser, text))
    assert sketch(events) == ["x", "a[中]"] * 2000


@run_async
async def test_a_failure_comes_after_the_last_patch_and_wakes_every_waiter():
    parser = SxmlParser(error_strategy="strict")
    tasks = await waiting(parser, 3)
    with pytest.raises(ParseError) as raised:
        parser.write("<a/></b>")
    first, *others = await asyncio.gather(*tasks, return_exceptions=True)
    assert sketch(first.append) == ["a[]"]
    assert others == [raised.value] * 2


@run_async
async def test_a_waiter_outlives_reset():
    parser = SxmlParser()
    [task] = await waiting(parser)
    parser.reset()
    parser.write("a")
    assert sketch((await task).append) == ["a"]


@run_async
async def test_pull_without_a_queue_raises_instead_of_waiting():
    with pytest.raises(RuntimeError, match=r"sink=PatchSink\(\)"):
        await SxmlParser(sink=ListSink()).pull()


def test_a_waiter_whose_loop_has_closed_does_not_fail_the_writer():
    parser = SxmlParser()
    asyncio.run(waiting(parser))
    parser.write("a")
    assert sketch(asyncio.run(parser.pull()).append) == ["a"]
