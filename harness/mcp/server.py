"""Serve the tools on standard input and output.

The protocol runs in a thread of its own, and the calls run one at a time in the main thread. So a ping is
answered while the tests run, and a signal interrupts a call just as it interrupts a command.
"""

from __future__ import annotations

import asyncio
import functools
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from importlib import metadata
from itertools import count
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from harness import errors
from harness.mcp import tools
from harness.model.events import Event
from harness.model.text import visible
from harness.project import Project

Job = Callable[[], None]


def _result(project: Project, params: types.CallToolRequestParams) -> types.CallToolResult:
    """A failure is a result too, as a model reads those and never sees an error of the protocol."""
    try:
        text, failed = tools.call(project, params.name, params.arguments or {}), False
    except Exception as failure:
        text, failed = visible(errors.explain(failure).render()), True
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)


async def _list_tools(*_: object) -> types.ListToolsResult:
    listed = [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=tool.schema,
            annotations=types.ToolAnnotations(
                read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
            ),
        )
        for name, tool in tools.TOOLS.items()
    ]
    return types.ListToolsResult(tools=listed)


async def _call_tool(
    folder: str,
    submit: Callable[[Job], None],
    context: ServerRequestContext[Any],
    params: types.CallToolRequestParams,
) -> types.CallToolResult:
    loop, steps = asyncio.get_running_loop(), count(1)
    answer: Future[types.CallToolResult] = Future()
    awaited = asyncio.wrap_future(answer)

    def tell(event: Event) -> None:
        # The client may cancel the call or hang up at any moment, and the call goes on to its end.
        with suppress(RuntimeError):
            if not awaited.done():
                progress = context.session.report_progress(next(steps), message=event.render())
                asyncio.run_coroutine_threadsafe(progress, loop)

    def job() -> None:
        # A call that was cancelled while it waited never begins. One that has begun is finished.
        if answer.set_running_or_notify_cancel():
            answer.set_result(_result(Project(folder, tell), params))

    submit(job)
    return await awaited


async def _speak(folder: str, submit: Callable[[Job], None]) -> None:
    server: Server[Any] = Server(
        "harness",
        version=metadata.version("git-harness"),
        instructions=tools.INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=functools.partial(_call_tool, folder, submit),
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve(folder: str) -> None:
    """Answer for the repository that holds `folder`, until the client hangs up."""
    jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
    ended: Future[None] = Future()

    def speak() -> None:
        try:
            ended.set_result(asyncio.run(_speak(folder, jobs.put)))
        except BaseException as failure:
            ended.set_exception(failure)
        finally:
            jobs.put(None)

    threading.Thread(target=speak, daemon=True).start()
    for job in iter(jobs.get, None):
        job()
    ended.result()
