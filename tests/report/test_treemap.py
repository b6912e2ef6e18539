"""The page that `size --html` writes, as a browser draws it."""

import json
import re

from support import kernspect, write_ptx
from support.browser import rendered

WORDS = ["batched", "gemm", "triangular", "solve", "transposed", "kernel"]
PAGES_OWN_WORDS = {"sm", "ptx", "B", "KiB", "outside", "kernels", "smaller", "search", "to", "see", "them"}
# This goes after the page's own script. It opens the first box, and records what each box then shows.
PROBE = """<script>
const look = () => [...document.querySelectorAll("main div")].map((box) => {
  const text = document.createRange();
  text.selectNodeContents(box);
  const [inner, outer] = [text.getBoundingClientRect(), box.getBoundingClientRect()];
  return { label: box.textContent, fits: inner.right <= outer.right && inner.bottom <= outer.bottom };
});
const boxes = look();
document.querySelector("main div").click();
document.body.textContent = JSON.stringify([...boxes, ...look()]);
</script>"""


def test_labels_have_whole_words_and_stay_in_their_boxes(tmp_path):
    names = {i: "_".join(WORDS[i % 6 :] + WORDS[: i % 6]) + f"_{i}" for i in range(1, 200)}
    kernels = "".join(f".entry {name}() {{ {'membar.gl; ' * (4000 // i)} }}\n" for i, name in names.items())
    page = tmp_path / "size.html"
    kernspect("size", write_ptx(tmp_path, kernels), "--html", page)
    page.write_text(page.read_text() + PROBE)
    boxes = [
        box for box in json.loads(re.search(r"<body>(.*)</body>", rendered(page), re.S)[1]) if box["label"]
    ]
    assert all(box["fits"] for box in boxes)
    assert sum(box["label"].endswith("…") for box in boxes) > 10
    words = {word for box in boxes for word in re.findall(r"[A-Za-z]+", box["label"])}
    assert words - PAGES_OWN_WORDS == set(WORDS)
