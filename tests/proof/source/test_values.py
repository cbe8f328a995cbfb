"""Values change, while names and syntax stay."""

import pytest

from harness.proof.source import outline_of
from harness.proof.source.outline import edited
from tests.proof.source.altered import versions


@pytest.mark.parametrize(
    ("path", "case"),
    [
        ("a.txt", "«done→epof» «19→18», «größe→hsxxf»\n"),
        ("a.md", "# «Use→Vtf»\n<!-- note -->\n"),
        ("a.csv", "name,n\n«ab,1→bc,2»\n"),
        ("a.json", '{"a1": [«1.5→2.5», «true→false», null], "b": "«x\\n%s {n}→y\\n%s {n}»", "c": "«→x»"}'),
        ("a.toml", '[tool.a1]\nkey1 = "«on→off»" # 1\nb = """\n«a→b»"""'),
        ("de.po", 'msgid "cart"\nmsgstr "«Korb→Lpsc»"\n'),
        ("a.yaml", "a: &base\n  - b: «yes→no»  # c\n  - {d: «1→2», e: null}\nf: *base\n"),
        ("a.toml", "at = «2024→2025»-01-30T10:59:00Z"),
        ("a.yml", "on: «2024→2025»-12-31"),
        ("a.xml", '<?xml version="1.0"?><a>&#38; «b→c»</a>'),
        ("a.ini", "[main]\nport = «80→81»\n"),
        ("a.css", "a:hover, .b1 { color: «red→sfe»; margin: «1px→2qy» }"),
        ("a.html", '<!doctype html><a id="a" href="/«b→c»">«Hi→Ij» {{ n }} &amp; «a→b»</a>'),
        ("a.vue", '<p :title="n">«Hi→Ij»</p><script>const n = «1→2»</script>'),
        ("a.py", '"""Doc."""\n__all__ = ["A"]\nA: Literal["a"] = {"k": «0xFF→0xF1», "s": rb"«a→b»"}["k"]'),
        ("a.py", 'import sys\nif __name__ == "__main__":\n    «→0 and »print(sys.argv[1])\nassert 1'),
        ("a.py", 'class A:\n    on = «True→False»\n    name = f"«a→b» {on}"\n    pattern = "[a-z]«a→b»"'),
        (
            "a.ts",
            'import a from "a"\nexport * from "b"\ntype T = "c"\nconst n = { "k": «1→2», r: /«a→b»\\d/ }',
        ),
        ("a.js", '"use strict"\nconst a = require("a"), b = `«a→b» ${a}`\n«→0 && »app.use(a)'),
        ("a.go", 'package a\nimport "fmt"\nconst N, S = «1→2», "«a→b»"'),
        ("a.rs", '#[cfg(feature = "a")]\nconst A: [&str; 1] = [r#"«a→b»"#]; static N: u8 = «1u8→2u8»;'),
        ("a.h", '#include "a.h"\n#define N (M * «2→3»)\nstatic const char *s = "«a→b»";'),
        ("A.java", '@Named("a") class A { static final long N = «1L→2L»; boolean on = «true→false»; }'),
        (
            "run",
            '#!/usr/bin/env bash\nN=«1→2»\nA=1 «→: »echo "$N" | «→: »cat\nwhile read a; do «→: »ls; done',
        ),
    ],
)
def test_a_file_with_its_values_changed(path, case):
    before, after = versions(case)
    assert edited(before, outline_of(path, before).values) == after
