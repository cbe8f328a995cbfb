"""What testing in a checkout costs, beside running the same tests in place after the same edit."""

import itertools
import os
import shutil

from tests.benchmarks.figures import ratio, show
from tests.benchmarks.measuring import medians, seconds
from tests.project import Project

MODULES = range(40)
_edits = itertools.count()


def rust():
    functions = "".join(
        f"pub fn f{n}(a: u64) -> u64 {{ (0..a).map(|b| b ^ {n}).sum() }}\n" for n in range(30)
    )
    test = "#[test]\nfn sums() { assert!(f1(5_000_000) > 0); }\n"
    files = {f"src/m{n}.rs": functions + test for n in MODULES}
    files["src/lib.rs"] = "".join(f"pub mod m{n};\n" for n in MODULES)
    return files | {"Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\n', ".gitignore": "target/\n"}


def cmake():
    files = {
        f"m{n}.cpp": f"#include <map>\nint m{n}() {{ return std::map<int, int>{{{{1, 1}}}}.size(); }}\n"
        for n in MODULES[:10]
    }
    files["test.cpp"] = "int m1();\nint main() { for (long n = 0; n < 5e6; n++) m1(); return m1() != 1; }\n"
    lists = (
        f"project(sums CXX)\nenable_testing()\nadd_executable(sums {' '.join(files)})\nadd_test(sums sums)\n"
    )
    return files | {"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.10)\n{lists}"}


def node():
    """With 500 MB of packages, in 40,000 files."""
    test = 'require("node:test")("adds", () => require("node:assert").equal(require("../m1.js")(1), 2));\n'
    files = {f"test/t{n}.test.js": test for n in MODULES}
    files |= {
        f"node_modules/p{n // 40}/lib{n % 4}/f{n}.js": b"//" + os.urandom(6000).hex().encode()
        for n in range(40_000)
    }
    files |= {
        "m1.js": "module.exports = require('p0');\n",
        "node_modules/p0/index.js": "module.exports = (a) => a + 1;\n",
    }
    return files | {"package.json": '{"scripts": {"test": "node --test"}}', ".gitignore": "node_modules/\n"}


def measure(base, env):
    for tool, make, source in (
        ("cargo", rust, "src/m1.rs"),
        ("cmake", cmake, "m1.cpp"),
        ("npm", node, "m1.js"),
    ):
        if shutil.which(tool, path=env["PATH"]):
            _measure(Project(base / tool, env), make(), source, make.__name__)


def _measure(project, files, source, name):
    project.git("init")
    for path, text in files.items():
        project.write(path, text)
    project.commit("Start")
    command = project.json("init", "--feature", "One")["test"]

    def after_an_edit(*argv):
        project.append(source, f"// {next(_edits)}\n")
        return seconds(project, *argv)

    def commit():
        return after_an_edit("git", "commit", "-qam", "F001: more work")

    project.harness("uninstall", "--as-owner")
    project.harness("install")
    first = commit()
    times = medians(7, commit=commit, tests=lambda: after_an_edit("sh", "-c", command))
    assert project.green() and not project.status()["head"]["in_place"]
    ratio(f"{name}: second commit / its tests in place", times, "commit", "tests", 1.2)
    ratio(f"{name}: first commit / its tests in place", times | {"first": first}, "first", "tests")
    home = project.json("doctor")["checks"][-1]["message"]
    show(f"{name}: size of the checkout", int(home.rpartition("(")[2].split()[0]), unit="MB")
