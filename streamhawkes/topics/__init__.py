"""Text to terms, and terms to topics by LDA-Hawkes."""

from streamhawkes.topics.model import TopicModel
from streamhawkes.topics.settings import TopicSettings
from streamhawkes.topics.terms import Terms, Tokenizer

__all__ = ["Terms", "Tokenizer", "TopicModel", "TopicSettings"]
