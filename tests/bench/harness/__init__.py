"""What a file under rows/ needs to describe its rows."""

from .environment import PROGRAMS, ROOT, Environment
from .measures import Computed, Http, IdleMemory, Printed
from .model import Failure, Limit, Mean, Row, Target
from .processes import Process

__all__ = [
    "PROGRAMS",
    "ROOT",
    "Computed",
    "Environment",
    "Failure",
    "Http",
    "IdleMemory",
    "Limit",
    "Mean",
    "Printed",
    "Process",
    "Row",
    "Target",
]
