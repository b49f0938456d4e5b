"""The pages of `npuwave report`. Each has a template, a module that renders it, and one that draws its plots."""
from typing import Any

Json = dict[str, Any]


class InputError(Exception):
    """Invalid input; the message names the file and the cause. Any other exception is an internal error."""
