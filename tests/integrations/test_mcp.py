"""The server of the Model Context Protocol, with the SDK's own client."""

import json
import os
import subprocess
import sys
from threading import Event

from mcp import Client, StdioServerParameters

from mhqa_plugin.integrations.mcp import create_server
from tests.helpers import ROOT

QUESTION = {"question": "Who leads the Hull Team?"}


def arguments(model):
    docs = ROOT / "fixtures" / "documents"
    flags = ["--model", model, "--retriever", "breadth_first", "--always-answer"]
    return ["-m", "mhqa_plugin", "mhqa", "mcp", *map(str, [docs, *flags])]


async def test_a_client_gets_cited_results(archive, tmp_path):
    server = StdioServerParameters(
        command=sys.executable,
        args=arguments(archive("multi_hop")),
        env=dict(os.environ),
        cwd=tmp_path,
    )
    async with Client(server) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["ask", "search"]
        answer = (await client.call_tool("ask", QUESTION)).structured_content
        assert answer["answer"] and answer["evidence"][0]["source"] and answer["steps"]
        declined = (
            await client.call_tool("ask", QUESTION | {"min_confidence": 1})
        ).structured_content
        assert (declined["answer"], declined["evidence"], len(declined["nearest"])) == ("", [], 3)
        found = (
            await client.call_tool("search", QUESTION | {"within": "teams.md"})
        ).structured_content
        assert {passage["source"] for passage in found["passages"]} == {"teams.md"}
        assert "Marek Dudzik" in found["passages"][0]["text"] and found["passages"][0]["line"]
        refused = await client.call_tool("search", {"question": " "})
        assert refused.is_error and "is empty" in refused.content[0].text


async def test_the_handshake_does_not_wait_and_a_failed_start_is_told():
    listed = Event()

    def open_service():
        listed.wait(30)
        raise OSError("The model is gone.")

    async with Client(create_server(open_service, "docs")) as client:
        assert len((await client.list_tools()).tools) == 2
        listed.set()
        result = await client.call_tool("ask", QUESTION)
        assert result.is_error and "The model is gone." in result.content[0].text


def test_the_command_starts_without_torch_and_prints_only_the_protocol():
    script = """
import sys
from argparse import ArgumentParser
from mhqa_plugin.commands import mhqa
from mhqa_plugin.integrations.mcp import create_server
mhqa.add_commands(ArgumentParser(), ["mcp"])
assert "torch" not in sys.modules
create_server(lambda: print("Loading..."), "docs").run()
"""
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as process:
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        print(json.dumps(request), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["result"]["serverInfo"]["name"] == "mhqa"
        out, err = process.communicate(timeout=20)
    assert (out, process.returncode) == ("", 0) and "Loading..." in err
