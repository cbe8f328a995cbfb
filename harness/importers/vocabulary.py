"""The words that other formats use for a feature's keys and for its status."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

# Within a role, an earlier name wins where a task has several.
NAMES = {
    "id": "id task_id feature_id story_id issue_key key # no nr number 番号 编号",
    "title": "title task_name feature_name name summary task feature story user_story subject todo item "
    "titulo nombre tarea タスク名 タスク 機能名 機能 件名 名称 标题 任务 功能",
    "description": "description task_description feature_description desc descripcion 説明 内容 描述",
    "passes": "passes passing passed done completed complete status state estado 状態 ステータス 状态",
    "steps": "steps test_steps acceptance_criteria acceptance subtasks pasos 手順 步骤",
    "depends_on": "depends_on dependencies dependency depends deps blocked_by predecessors dependencias "
    "依存 依赖",
    "outputs": "outputs output_file output_files",
    "category": "category categoria カテゴリ 分类",
    "priority": "priority prioridad 優先度 优先级",
    "phase": "phase phase_id fase フェーズ 阶段",
    "tests": "tests",
    "verify": "verify",
    "dropped": "dropped",
}
STATUSES = {
    "done": "true yes y x 1 done pass passes passing passed complete completed finished closed resolved "
    "implemented verified shipped merged ✅ ✔ ✓ ☑ [x] hecho completado terminado 完了 済 完成 已完成",
    "open": "false no n 0 pending todo open new not_started not_done planned backlog ready fail fails "
    "failing failed incomplete none null n/a - ❌ ⬜ ☐ [] pendiente 未着手 未完了 未完成 未开始 待办",
    "underway": "in_progress hooked doing started wip active partial review in_review testing blocked "
    "deferred on_hold postponed paused waiting 🚧 🔄 en_progreso 進行中 保留 进行中",
    "cancelled": "cancelled canceled dropped wont_do wont_fix abandoned obsolete deprecated rejected "
    "cancelado 中止 已取消",
}


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """`Depends On`, `dependsOn` and `depends_on` are one word."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word).casefold()))
    return letters or re.sub("[\\s\ufe0f]", "", word)


ROLES = {fold(name): role for role in NAMES for name in NAMES[role].split()}
RANKS = {word: rank for rank, word in enumerate(ROLES)}
STATES = {fold(word): state for state in STATUSES for word in STATUSES[state].split()} | {"": "open"}
NOTHING = {"", *map(fold, "none null nil nothing n/a - -- – — [] no_dependencies なし 无".split())}


def role_of(key: str) -> str | None:
    return ROLES.get(fold(key))


def keys_by_role(keys: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key in sorted(filter(role_of, keys), key=lambda key: (RANKS[fold(key)], key != role_of(key))):
        found.setdefault(ROLES[fold(key)], []).append(key)
    return found


def state_of(value: object) -> str | None:
    """`done`, `open`, `underway` or `cancelled`; None for a word that is not known."""
    text = str(value).strip()
    # Folding would turn -1 into 1 and "done?" into "done".
    return None if re.search(r"^-\d|\?", text) else STATES.get(fold(text))


def id_prefix(id: str) -> str:
    """The `T` of `T001`, which the ids of one plan tend to share."""
    return re.split(r"\d", id, maxsplit=1)[0]
