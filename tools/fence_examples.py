"""For the manual's reference: marks a docstring's examples as code, which Markdown would quote."""

import re
from typing import Any

import griffe


class FenceExamples(griffe.Extension):
    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        if func.docstring:
            text = func.docstring.value
            func.docstring.value = re.sub(r"(?ms)^>>> .*", r"```pycon\n\g<0>\n```", text)
