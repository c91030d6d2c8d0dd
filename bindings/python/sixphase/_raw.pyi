from sixphase.generated.raw import *  # noqa: F403
