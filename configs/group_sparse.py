"""The paper's future work: a group penalty on the voting layer can drop a whole listener."""

from ml_collections import ConfigDict

from dvfn import load_config


def get_config() -> ConfigDict:
    config = load_config("l1")
    config.fusion.update(l1=0.0, group_penalty=0.15)
    return config
