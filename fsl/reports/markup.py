"""Users' text in XML, where it must stay text."""

import re
from html import escape

GENERATOR = "disaster-fsl"  # A file that names it as its maker is one of ours.
NO_LABEL = "no label"
# XML cannot hold these even as references.
FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def text(value: object) -> str:
    """For an element's content or an attribute's value."""
    return escape(FORBIDDEN.sub("\ufffd", str(value)))
