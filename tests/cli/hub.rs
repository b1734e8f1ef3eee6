//! Pretrained models from a stand-in Hub.
