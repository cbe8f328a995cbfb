"""Whatever is ignored, untracked or half staged, a commit that is green passes in a fresh clone."""

import random

import pytest

NAMES = ("a.txt", "b.txt", "lib/c.txt", "d.local", "guide.md")
IGNORED = ("lib/", "*.local", "b.txt", "*.md")
STEPS = 12


def work(project, dice):
    """Write a file, and perhaps a test that needs it as it now is."""
    name, text = dice.choice(NAMES), f"{dice.random()}"
    project.write(name, f"{text}\n")
    check = f"checks/{name.replace('/', '-')}.sh"
    if (project.path / check).exists() or dice.random() < 0.7:
        project.write(check, f"grep -q {text} {name}\n")


def ignore(project, dice):
    project.write(".gitignore", "".join(f"{line}\n" for line in dice.sample(IGNORED, dice.randrange(3))))


def untrack(project, dice):
    project.git("rm", "-qf", "--cached", "--ignore-unmatch", dice.choice(NAMES))


def spoil(project, dice):
    """Stage a wrong version, and keep the right one in the folder."""
    if (project.path / (name := dice.choice(NAMES))).exists():
        right = project.read(name)
        project.write(name, "wrong\n")
        project.git("add", "-f", name)
        project.git("update-index", dice.choice(["--assume-unchanged", "--no-assume-unchanged"]), name)
        project.write(name, right)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_every_green_commit_passes_in_a_fresh_clone(project, tmp_path, seed):
    dice = random.Random(seed)
    project.write(".gitignore", "\n".join(IGNORED))
    for _ in range(STEPS):
        for _ in range(dice.randint(1, 2)):
            dice.choice([work, work, work, ignore, untrack, spoil])(project, dice)
        project.git("add", *dice.choice([["-A"], ["-u"], ["checks"], ["-Af"]]))
        said = project.run("git", "commit", "-m", "Work\n\nFeature: none", code=None).text
        if "[tests-failed]" in said:
            project.git("read-tree", "HEAD")
            project.git("add", "-Af")
            project.run("git", "commit", "-m", "All of it\n\nFeature: none", code=None)
    clone = project.clone(tmp_path / "clone")
    green = [one["commit"] for one in project.json("checkpoints", "-n", "100")["checkpoints"]]
    assert len(green) > STEPS / 4
    for commit in green:
        clone.git("checkout", "-q", commit)
        clone.run("sh", "suite.sh", env={"HARNESS_REPORT": str(tmp_path / "report.xml")})
