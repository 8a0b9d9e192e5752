"""Named configs. Each file has a `get_config`, and `--config=NAME` picks one."""
