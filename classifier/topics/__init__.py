"""Ontology topics and emerging topics."""
