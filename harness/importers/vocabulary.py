"""The words that other formats and languages use for a feature's keys, its status and numbered headings."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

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
    "duplicate declined cancelado 中止 已取消",
}

_CRITERIA = (
    "success success_criteria acceptance_criteria exit_criteria completion_criteria definition_of_done"
)
_GOAL_WORDS = {
    "why": "why purpose motivation rationale background problem problem_statement",
    "what": "what description overview summary introduction goal goals objective objectives",
    "success": f"{_CRITERIA} success_state success_metrics",
}
_PHASE_WORDS = {
    "purpose": "purpose description overview summary",
    "why": "why rationale motivation",
    "goals": "goal goals objective objectives",
    "success_criteria": f"{_CRITERIA} checkpoint independent_test done_when acceptance verification verify",
    "depends_on": "depends_on dependencies",
}

# What a section holds, by its title: the tasks; remarks, unless they have checkboxes; or no tasks at all.
WORK, ASIDE, EXCLUDED = "work", "aside", "excluded"
_SECTION_WORDS = {
    WORK: """
        tasks features steps todo todos checklist deliverables plan plans backlog user_stories changes work
        implementation next_steps action_items fixes improvements functional_requirements
        tareas cambios pasos tarefas aufgaben задачи 任务 实施步骤 实现步骤 タスク 実装手順 変更内容 変更詳細
    """,
    ASIDE: """
        note notes references links resources risks assumptions constraints questions open_questions context
        prerequisites glossary license changelog tech_stack technology_stack dependencies path_conventions
        implementation_strategy architecture design decisions design_decisions principles guiding_principles
        current_state scope benefits considerations alternatives edge_cases rollback timeline testing
        testing_strategy technical_notes implementation_notes project_structure data_model getting_started
        future future_work future_enhancements execution_order implementation_order build_order
        contexto notas riesgos 背景 概要 概述 目标 目的 风险 技术栈 技術スタック リスク 注意事项
    """,
    EXCLUDED: """
        non_goals out_of_scope not_in_scope won't_do not_planned what_we're_not_doing table_of_contents
        contents legend status_legend files file_map file_structure verification test_plan self_review
        review_checklist testing_checklist validation_checklist acceptance
        fuera_de_alcance archivos verificación fora_de_escopo verificação самопроверка
        非目标 不在范围 验证 验收标准 自检 自检清单 対象外 スコープ外 やらないこと 検証 検証方法 完了条件
    """,
}
# Words that do not change what a title is about, as in `Critical files to modify`.
_BEFORE = (
    "final|manual|automated|end-to-end|key|critical|proposed|detailed|remaining|new|modified|affected|core"
)
_AFTER = (
    "analysis|checklist|steps|plan|tasks|details|list|queue|required|changed|modified|touched|(?:to|a) .*"
)

# What a numbered heading stands for, as in `Задача 1` and `第1步`.
TASK, PHASE, EITHER, GROUP = "task", "phase", "either", "group"
_HEADING_WORDS = {
    TASK: """
        step task feature story user_story paso ステップ 步骤
        tarea historia funcionalidad tarefa passo história funcionalidade tâche fonctionnalité tasca pas
        attività compito funzionalità sarcina sarcină pasul aufgabe schritt taak stap uppgift steg opgave
        oppgave trin trinn tehtävä askel ülesanne samm uzdevums solis užduotis žingsnis zadanie krok úkol
        úloha zadatak korak naloga feladat lépés görev adım tapşırıq detyra εργασία βήμα
        задача задание шаг фича история завдання крок стъпка задатак корак тапсырма
        משימה שלב مهمة المهمة خطوة الخطوة وظیفه تسک گام कार्य काम কাজ ধাপ பணி
        任务 任務 步驟 步 功能 タスク 課題 作業 手順 機能 작업 태스크 과제 기능 스텝
        nhiệm_vụ công_việc tác_vụ bước งาน ขั้นตอน tugas langkah gawain hakbang kazi hatua
    """,
    PHASE: """
        phase milestone stage sprint fase
        faza fáze fáza fázis fas vaihe faz aşama etap etapp etappe meilenstein mijlpaal jalon hito φάση
        фаза этап етап стадия спринт веха مرحلة المرحلة مرحله فاز 階段 里程碑 段階 マイルストーン スプリント
        페이즈 마일스톤 giai_đoạn ระยะ เฟส tahap fasa awamu 阶段 フェーズ
    """,
    EITHER: "étape etapa tappa 단계 चरण",
    # These head a group of tasks, or no work at all.
    GROUP: """
        week day month year quarter part chapter section group batch wave track tier level round iteration
        release version epic module area priority option example scenario case appendix lesson session
        workstream stream block set layer category theme goal risk question decision issue bug test item
        semana día dia mes parte capítulo sección grupo versión versão módulo bloque bloco opción ejemplo
        nivel nível semaine jour partie chapitre lot settimana giorno woche tag teil kapitel abschnitt
        modul beispiel variante deel dag tydzień dzień część hafta gün bölüm minggu hari bagian tuần ngày phần
        неделя день месяц часть глава раздел блок группа версия релиз модуль эпик волна уровень приоритет
        вариант пример сценарий вопрос риск урок итерация тиждень частина
        周 週 週目 天 日 日目 月 章 节 部分 部 批 批次 版本 模块 方案 示例 场景 问题 风险 优先级 パート 例
        주 주차 일 일차 장 파트 أسبوع الأسبوع اليوم الجزء שבוע יום חלק सप्ताह दिन भाग สัปดาห์ วัน
    """,
}


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """`Depends On`, `dependsOn` and `depends_on` are one word."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word).casefold()))
    return letters or re.sub("[\\s\ufe0f]", "", word)


def _by_word(table: dict[str, str]) -> dict[str, str]:
    return {fold(word): key for key, words in table.items() for word in words.split()}


ROLES, STATES = _by_word(NAMES), _by_word(STATUSES) | {"": "open"}
GOAL_WORDS, PHASE_WORDS, SECTION_WORDS = map(_by_word, (_GOAL_WORDS, _PHASE_WORDS, _SECTION_WORDS))
RANKS = {word: rank for rank, word in enumerate(ROLES)}
NOTHING = {"", *map(fold, "none null nil nothing n/a - -- – — [] no_dependencies なし 无".split())}


@lru_cache(maxsize=4096)
def topic_of(title: str) -> str:
    """What a heading or a label is about, folded. `3. Final verification (by hand)` is `verification`."""
    unnumbered = re.sub(r"^\W*(?:[\d.]+\)? |[一二三四五六七八九十]+、)", "", title)
    topic = re.split(r"[(（:：,]| (?:[–—&/-]|and) ", unnumbered)[0].strip()
    if fold(topic) not in SECTION_WORDS:
        topic = re.sub(rf"(?i)^(?:(?:{_BEFORE}) )+|(?: (?:{_AFTER}))+$", "", topic)
    return fold(topic)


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


def _plain(word: str) -> str:
    """Accents are often left out, and Turkish has its own small `i`."""
    letters = unicodedata.normalize("NFKD", word.casefold().replace("ı", "i").replace("_", " "))
    return re.sub("[\u0300-\u036f]", "", letters)


_KINDS = {_plain(word): kind for kind, words in _HEADING_WORDS.items() for word in words.split()}
# `\w` lacks the vowel signs of Indic scripts and of Thai, so a word is whatever is no digit, space or mark.
_WORD = r"[^\W\d_][^\s\d!-@\[-`{-~：、．（№–—]{0,23}"
_NUMBER = (
    r"(?:\d{1,6}(?:\.\d{1,6})*[a-zA-Z]?|(?<= )(?:[IVX]+|[A-Z]))(?![a-zA-Z\d])|[一二三四五六七八九十]{1,3}"
)
_REST = r"(?P<gap>[\s:：.．、)–—*-]*)(?P<title>(?s:.*))"
_MARKS = r"[^\w\[]{0,8}"
_FORMS = (
    re.compile(rf"{_MARKS}第? ?(?P<number>{_NUMBER})\.? ?(?P<word>{_WORD}){_REST}"),
    re.compile(
        rf"{_MARKS}(?:\d+\. )?(?P<word>{_WORD}?(?: {_WORD}?)??)(?:ที่)? ?[#№]? ?(?P<number>{_NUMBER}){_REST}"
    ),
)


class Numbered(NamedTuple):
    kind: str | None  # It is None for a word that is not listed.
    word: str
    number: str
    title: str
    set_off: bool  # by a colon or the like, as a heading is and a sentence is not


@lru_cache(maxsize=4096)
def numbered(text: str) -> Numbered | None:
    """A heading of a word and a number, in either order."""
    for form in _FORMS:
        if not (found := form.fullmatch(text)):
            continue
        word = _plain(found["word"])
        kind, set_off = _KINDS.get(word), bool(found["gap"].strip(" *")) or not found["title"]
        # `2. Test it` is a numbered heading, but its first word does not say of what.
        if form is _FORMS[0] and not (
            kind and (set_off or not word.isascii() and " " not in text[: found.end("word")])
        ):
            continue
        if found["number"].isascii() and found["number"].isalpha() and kind not in (PHASE, GROUP):
            continue
        return Numbered(kind, word, _digits(found["number"]), found["title"], set_off)
    return None


def _digits(number: str) -> str:
    if number[0].isdecimal() or number.isascii():
        return "".join(str(unicodedata.decimal(sign, sign)) for sign in number)
    tens, ten, ones = number.rpartition("十")
    value = {sign: at for at, sign in enumerate("一二三四五六七八九", 1)}
    return str(10 * value.get(tens, 1) * bool(ten) + value.get(ones, 0))
