//! Reading text and annotations as other tools write them.
