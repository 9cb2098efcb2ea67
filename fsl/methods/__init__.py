"""The papers' methods and their rivals, a file each.

An inductive method scores each query alone. A transductive one looks at all of an episode's
queries together, so it can make no model and runs only in benchmarks.
"""

from typing import TYPE_CHECKING

from fsl.core.catalogue import Catalogue

if TYPE_CHECKING:
    from fsl.methods.base import Method

INDUCTIVE: Catalogue[type[Method]] = Catalogue("fsl.methods.inductive")
METHODS: Catalogue[type[Method]] = Catalogue("fsl.methods.inductive", "fsl.methods.transductive")
