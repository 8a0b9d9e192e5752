"""The paper's future work: a GRU reads each utterance's volumes, in place of their maximum."""

from ml_collections import ConfigDict

from dvfn import load_config


def get_config() -> ConfigDict:
    config = load_config()
    config.cnn.pooling = "gru"
    return config
