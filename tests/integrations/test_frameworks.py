"""The retrievers for other frameworks, against the real libraries."""

import pytest
from langchain_tests.integration_tests import RetrieversIntegrationTests
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine

from mhqa_plugin.integrations import langchain, llama_index
from tests.disk import write_files
from tests.helpers import ROOT

DOCS = ROOT / "fixtures" / "documents"
QUESTION = "Who leads the team that approves parental leave?"


class TestLangChainsStandard(RetrieversIntegrationTests):
    retriever_constructor = property(lambda _: langchain.MhqaRetriever)
    retriever_constructor_params = property(lambda _: {"corpus": DOCS})
    retriever_query_example = property(lambda _: QUESTION)


def test_langchain_gets_cited_passages_and_sees_edits(tmp_path):
    one, other = langchain.MhqaRetriever(DOCS).batch([QUESTION, QUESTION])
    assert one == other
    assert {("people/leave.md", 8), ("teams.md", 11)} <= {
        (d.metadata["source"], d.metadata.get("line")) for d in one
    }
    retriever = langchain.MhqaRetriever(
        write_files(tmp_path, {"a.md": "A zebra.", "b.md": "Zebra."}), within="a.md"
    )
    (tmp_path / "a.md").write_text("The zebra left.")
    retriever.refresh()
    assert [document.page_content for document in retriever.invoke("Zebra?")] == ["The zebra left."]
    with pytest.raises(ValueError, match="no such file"):
        langchain.MhqaRetriever(tmp_path / "gone")


async def test_llama_index_puts_the_evidence_in_its_prompt():
    retriever = llama_index.MhqaRetriever(DOCS, k=4)
    nodes = retriever.retrieve(QUESTION)
    assert len(nodes) == 4 and [n.node_id for n in await retriever.aretrieve(QUESTION)] == [
        n.node_id for n in nodes
    ]
    assert all(node.metadata["source"] and 0 <= node.score <= 1 for node in nodes)
    prompt = str(RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query(QUESTION))
    assert "Ingrid Solvang" in prompt and "source: teams.md" in prompt
