//! Dictionaries and published vocabularies.
