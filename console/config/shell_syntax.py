"""What a shell would have done with a value, and the spelling that does it. Here no shell runs unasked."""

import glob
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from store.text import one_line

OPERATORS = frozenset({"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1", "&>"})
_LONGEST_SPELLING = 400
_QUOTED = re.compile(r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*+\"""")
_SPECIAL = re.compile(r"[$`~*?\[{|&;<>(#]")
_EXPANSION = re.compile(r"\$[A-Za-z_]\w{0,63}|\$\{[A-Za-z_]\w{0,63}\}?|\$\(|`")
_UNQUOTED_SYNTAX = re.compile(
    r"[|;<>]|&(?!\w{1,64}=)|\$[$']|(?<!\S)(?:[#(]|~(?=\w{0,32}(?:/|\s|$)))|(?<==)~(?=/)"
)
_BRACES = re.compile(r"\{[\w./-]{0,64}(?:,|\.\.)[\w,./-]{1,256}\}")
_PLAINLY_EXPANSION = re.compile(r"\$\{?[A-Z_][A-Z0-9_]{1,63}\b\}?|\$\((?=[a-z<])|(?:^|(?<==))`(?=[^`]+`$)")
_REDIRECTION = re.compile(r"[12&]?>>?(?:&[12]|[\w./-]*[/.][a-z][\w./-]*)")
_ASSIGNMENT = re.compile(r"\s*[A-Za-z_]\w*=")
_SECRET_NAME = r"(?i:key|token|secret|pass|pwd|auth)"
_SECRET_ARGUMENT = re.compile(rf"""{_SECRET_NAME}\w{{0,32}}=["']?[^\s"'$`~/.]""")
_SHELL_WORDS = re.compile(
    r"\s*(?:(?:cd|pushd|source|\.|export|unset|set|exec|eval|trap|ulimit|umask"
    r"|for|while|until|if|case|\{|!)\s|\()"
)
_BASH_ONLY = re.compile(r"(?<![\w./-])(?:source|pushd|pipefail)\b|&>|\|&|\[\[|[<>]\(|<<<|\$'|\$\(<|\(\(")
_RUNS_CODE = re.compile(r"(?:ba|da|z|k|a|fi)?sh|su|runuser|script|flock|python[\d.]*|perl|ruby|node|php")
_CODE_OPTION = re.compile(r"-[a-z]{0,4}[ce]|--command|--eval")
_SUPERVISORDS = re.compile(r"%\((?:ENV_(\w{1,64})|(process_num|program_name|here))\)\d{0,2}[sd]")
_OUR_VARIABLES = {"process_num": "AGENT_CONSOLE_REPLICA", "program_name": "AGENT_CONSOLE_AGENT"}
_TAKES_CODE = frozenset({"ssh", "awk", "jq", "sed", "watch", "envsubst", "tmux", "find"})


def unquoted(line: str) -> str:
    return _QUOTED.sub("_", line)


def begins_with_assignment(text: str) -> bool:
    return _ASSIGNMENT.match(text) is not None


def is_shell_syntax(program: str) -> bool:
    """Whether a command's first word means something only to a shell, so that nothing can be installed."""
    return bool(_SHELL_WORDS.match(f"{program} ") or re.match(r"[~$`]|\w+=", program))


def command_warning(key: str, written: str | Sequence[str], words: Sequence[str], cwd: Path) -> str | None:
    """`written` is the config's text or list, and `words` what the program is given."""
    if theirs := _SUPERVISORDS.search(" ".join(words)):
        ours = _instead_of(theirs)
        shell = f', through a shell: {key} = ["sh", "-c", "exec ..."]' if ours.startswith("$") else ""
        return f"`{key}` has supervisord's {theirs[0]}, which is passed as typed; write {ours}{shell}"
    if isinstance(written, str):
        found, line = _syntax_in_text(written, words, cwd), written
        if found and not _SHELL_WORDS.match(line):
            line = _on_one_line(line)
    else:
        found, line = _syntax_in_list(words, cwd)
    if found is None:
        return None
    return f"`{key}` has {found}, which is passed as typed, as no shell runs it; {through_shell(key, line)}"


def through_shell(key: str, line: str) -> str:
    """The advice to have a shell run this line. It quotes the line only where that shows it whole."""
    line, bare = line.strip(), unquoted(line)
    is_bash = _BASH_ONLY.search(bare) or _BRACES.search(bare) or "$(<" in line
    shell = "bash" if is_bash else "sh"
    is_compound = re.search(r"[|;\n]|(?<![<>])&(?!>)", bare.strip()) or _SHELL_WORDS.match(bare)
    script = line if is_compound or begins_with_assignment(bare) else f"exec {line}"
    spelling = f'{key} = ["{shell}", "-c", {json.dumps(script, ensure_ascii=False)}]'
    if _SECRET_ARGUMENT.search(line) or one_line(spelling, _LONGEST_SPELLING) != spelling:
        return f"""with your line in place of LINE, write {key} = ["{shell}", "-c", '''LINE''']"""
    return f"write {spelling}"


def env_warnings(env: Mapping[str, str]) -> Iterator[str]:
    """They quote no value: one may be a secret, in which a `$` is just a character."""
    for name, value in env.items():
        subject = f"`env.{name[:64]}`"
        bare = re.search(r"(?<![\w$])\$([A-Z_][A-Z0-9_]{1,63})\b", value)
        if theirs := _SUPERVISORDS.search(value):
            ours = "the name" if theirs[2] == "program_name" else _instead_of(theirs)
            yield f"{subject} has supervisord's {theirs[0]}, which is passed as typed; write {ours}"
        elif bare and (bare[0] == value or not re.search(_SECRET_NAME, name)):
            yield f"{subject} has {bare[0]}, which is passed as typed; write ${{{bare[1]}}}"
        elif re.search(r"(?:^|:)~(?:/|$)", value):
            yield f"{subject} has ~, which is passed as typed; write ${{HOME}}"
        elif re.search(r"\$\([a-z<].{0,500}\)|^`.+`$", value):
            script = f'export {name[:64]}=\\"$(...)\\"; exec PROGRAM'
            yield (
                f"{subject} has a command, which is passed as typed; put its result in an `env_file`, "
                f'or write command = ["sh", "-c", "{script}"]'
            )


def _instead_of(expansion: re.Match[str]) -> str:
    variable = expansion[1] or _OUR_VARIABLES.get(expansion[2])
    return f"${{{variable}}}" if variable else "the folder's path"


def _syntax_in_text(line: str, words: Sequence[str], cwd: Path) -> str | None:
    if _SHELL_WORDS.match(line):
        return "(" if words[0].startswith("(") else f"the shell's own {words[0]}"
    if not _SPECIAL.search(line):
        return None
    bare = unquoted(line)
    # A shell expands inside double quotes too, but one that is handed the text will do that itself.
    exposed = bare if _code_begins(words) < len(words) else _QUOTED.sub(_if_double_quoted, line)
    if match := _EXPANSION.search(exposed) or _UNQUOTED_SYNTAX.search(bare) or _BRACES.search(bare):
        return _named(match[0])
    return next((word for word in words if word in bare and _is_glob(word, cwd)), None)


def _syntax_in_list(words: Sequence[str], cwd: Path) -> tuple[str | None, str]:
    """The first syntax, and the list as a line. A list has no quoting, so only plain cases count."""
    if len(words) == 1 and " " in words[0] and not os.path.lexists(cwd / words[0]):
        return "a whole line as its program", words[0]
    found = []
    if _SHELL_WORDS.match(f"{words[0]} "):
        found.append(f"the shell's own {words[0]}")
    spelt, code_begins = [], _code_begins(words)
    for index, word in enumerate(words):
        is_value = index > 0 and words[index - 1].startswith("-")
        syntax, spelling = None, shlex.quote(word)
        if index < code_begins:
            syntax, spelling = _syntax_in_word(word, is_value, cwd)
        if index == 0 and begins_with_assignment(word):
            syntax = "NAME=value"
        found += [syntax] if syntax else []
        spelt.append(spelling)
    return next(iter(found), None), " ".join(spelt)


def _syntax_in_word(word: str, is_value: bool, cwd: Path) -> tuple[str | None, str]:
    """Its syntax, and how a shell must be given the word. `is_value` says that it follows an option."""
    if match := _PLAINLY_EXPANSION.search(word):
        inside = word if match[0] == "`" else re.sub(r'(\$\([^()]*\))|["\\`]', _escaped, word)
        return _named(match[0]), f'"{inside}"'
    if word.startswith("~/"):
        return "~", "~/" + shlex.quote(word[2:])
    if word in ("&&", "||") or _REDIRECTION.fullmatch(word):
        return word, word
    if not is_value and (word in OPERATORS or _is_glob(word, cwd)):
        return word, word
    return None, word if word in (">", ">>") else shlex.quote(word)


def _code_begins(words: Sequence[str]) -> int:
    """The index from which words belong to a shell or another language; their count if none do."""
    has_interpreter = False
    for index, word in enumerate(words):
        name = word.rpartition("/")[2]
        if name in _TAKES_CODE or (has_interpreter and _CODE_OPTION.fullmatch(word)):
            return index + 1
        if _RUNS_CODE.fullmatch(name):
            has_interpreter = True
        elif re.search(r"\.(?:py|sh|js|mjs|ts|rb|pl|php)$", name):
            has_interpreter = False  # a later -c is the script's own option
    return len(words)


def _is_glob(word: str, cwd: Path) -> bool:
    """A shell too passes on a pattern that matches no file."""
    if not re.fullmatch(r"[\w./*?\[\]-]{1,200}", word) or not 0 < len(re.findall(r"[*?\[]+", word)) <= 3:
        return False
    return next(glob.iglob(word, root_dir=cwd), None) is not None


def _escaped(match: re.Match[str]) -> str:
    """A command in `$(...)` keeps its own quoting."""
    return match[1] or f"\\{match[0]}"


def _if_double_quoted(match: re.Match[str]) -> str:
    return re.sub(r"\\.", "_", match[0]) if match[0].startswith('"') else "_"


def _on_one_line(line: str) -> str:
    """Here a line break only parts words; in a shell it would end the command."""
    return re.sub(rf"{_QUOTED.pattern}|(\s+)", lambda match: " " if match[1] else match[0], line)


def _named(syntax: str) -> str:
    return {"`": "backticks", "$(": "$(...)"}.get(syntax, syntax)
