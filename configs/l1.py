"""The paper's future work: an L1 penalty makes the voting layer sparse as it is learned."""

from ml_collections import ConfigDict

from dvfn import load_config


def get_config() -> ConfigDict:
    config = load_config()
    # With plain SGD, the proximal step minimises exactly the penalised loss.
    config.fusion.update(optimizer="sgd", momentum=0.0, learning_rate=0.1)
    config.fusion.update(batch_size=256, min_steps=400)
    config.fusion.weight_decay = 0.1  # or the other layers grow, and undo the penalty
    config.fusion.l1 = 0.03
    return config
