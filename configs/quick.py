"""A narrow CNN and no τ sweep, for a first look at a large study on a laptop."""

from ml_collections import ConfigDict

from dvfn import load_config


def get_config() -> ConfigDict:
    config = load_config()
    config.cnn.update(channels=(4, 8, 8, 16), dense=(64, 64, 500))
    config.fusion.sweep = ()
    config.voice.whisper = "openai/whisper-tiny"
    return config
