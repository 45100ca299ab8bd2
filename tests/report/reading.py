"""Takes a page apart without a browser."""

import html
import json
import re
from pathlib import Path

import numpy as np


class Page:
    def __init__(self, path):
        self.source = Path(path).read_text("utf-8")
        self.text = _text_of(re.sub(r"(?s)<(style|script).*?</\1>", "", self.source))
        self.pictures = re.findall(r'alt="(.*?)"', self.source)
        self.scores = dict(re.findall(r'<dt>([^<]*)</dt><dd class="figure">(.*?)<', self.source))
        self.sliders = [*map(json.loads, re.findall(r'application/json">(.*?)</script>', self.source))]
        self.table = [
            [_text_of(cell) for cell in re.findall(r"(?s)<t[hd].*?</t[hd]>", row)]
            for row in re.findall(r"(?s)<tr>.*?</tr>", self.source)
        ]

    def cuts(self, slider=0):
        """The sampled rows, and their labels for each number of clusters."""
        cuts = self.sliders[slider]
        return cuts["rows"], {stop["count"]: np.take(stop["labels"], cuts["kinds"]) for stop in cuts["stops"]}


def _text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
