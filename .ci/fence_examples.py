"""Shows the docstrings' examples as code, and arguments as lists, which Markdown would run on."""

import re

import griffe

EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
SECTION = re.compile(r"^(Args|Attributes):((?:\n .+)+)", re.MULTILINE)
ENTRY = re.compile(r"^    (\w[\w, ]*):", re.MULTILINE)


def as_list(section):
    return f"{section[1]}:\n" + ENTRY.sub(r"- `\1`:", section[2])


class FenceExamples(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            text = SECTION.sub(as_list, obj.docstring.value)
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", text)
