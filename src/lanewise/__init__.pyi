from lanewise.api.python import *  # noqa: F403

__version__: str
