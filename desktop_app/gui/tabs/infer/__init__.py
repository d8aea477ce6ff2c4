"""The Infer tab: inference of unknown node labels."""
