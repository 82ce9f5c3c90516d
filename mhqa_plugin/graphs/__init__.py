"""Entities, the graphs that they induce, and the breadth-first schedule."""

from mhqa_plugin.graphs.builder import Graph, GraphBuilder, Node, NodeMention
from mhqa_plugin.graphs.entity_graph import EntityGraphBuilder
from mhqa_plugin.graphs.link_graph import LinkGraphBuilder
from mhqa_plugin.graphs.recognizer import EntityRecognizer, Mention, RuleRecognizer, SpacyRecognizer
from mhqa_plugin.graphs.sentence_graph import SentenceGraphBuilder

__all__ = ["EntityRecognizer", "Graph", "GraphBuilder", "Mention", "Node"]
