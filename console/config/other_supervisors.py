"""What to write here for a key of pm2's or supervisord's. The nearest spelling would mislead."""

from collections.abc import Collection, Mapping

from console.config.values import BadKeyError

_MOST_NAMED = 8
_AN_AGENT = "give each program a table of its own, like [agents.bot]"
_ADVICE_BY_KEYS = {
    "name process_name": "the table names the agent, like [agents.bot]; remove it",
    "script args interpreter interpreter_args node_args exec_interpreter": (
        'write the whole line, interpreter first, as command = "node bot.js --flag"'
    ),
    "directory": "write cwd",
    "environment": 'write env = { NAME = "value" }',
    "env_production env_development env_staging env_test": "put the set that you use in env or an env_file",
    "instances numprocs": "write replicas; each has its number, from 1, in AGENT_CONSOLE_REPLICA",
    "numprocs_start instance_var increment_var": (
        'each replica has its number, from 1: write env = { NAME = "${AGENT_CONSOLE_REPLICA}" }'
    ),
    "exec_mode": "remove it; replicas are separate processes, and share no port",
    "autorestart": 'write restart = "always" for true, "never" for false, or "on-failure" for unexpected',
    "autostart": "remove it; every agent starts, and one that you `stop` stays stopped",
    "max_restarts startretries": "write crash_limit, which counts all crashes within crash_window",
    "min_uptime startsecs": 'write stable_after, with a unit, like "10s"',
    "exp_backoff_restart_delay": "remove it; restarts after crashes always back off, up to 60s",
    "exitcodes stop_exit_codes": "remove it; only exit 0 is clean, so map other codes in a wrapper",
    "max_memory_restart": "write max_memory; passing it counts as a crash",
    "cron_restart cron": (
        "for a job that ends, write schedule; that restarts nothing that still runs, "
        "so for a bot put `agent-console restart NAME` in a crontab"
    ),
    "kill_timeout": 'write stop_timeout, with a unit: 5000 is "5s"',
    "stopwaitsecs": 'write stop_timeout, with a unit, like "10s"',
    "stopsignal kill_signal": "write stop_signal",
    "stopasgroup treekill": 'remove it if true; for false, write stop_scope = "main"',
    "killasgroup": "remove it; SIGKILL always goes to all of an agent's processes",
    "shutdown_with_message": "remove it; a stop is a signal, which stop_signal chooses",
    "wait_ready listen_timeout": "remove it; an agent is up once it has lived for stable_after",
    "uid": "write user",
    "umask": 'write command = ["sh", "-c", "umask 022; exec PROGRAM"]',
    "priority": "remove it; agents start together, in no order",
    "watch ignore_watch watch_delay watch_options": "remove it; after a change, `restart` the agent",
    "pid_file": "remove it; `agent-console show NAME --json` gives the pid",
    "out_file error_file log_file merge_logs combine_logs stdout_logfile stderr_logfile redirect_stderr": (
        "remove it; output and errors both go to .agent-console/logs/NAME.log"
    ),
    "stdout_logfile_maxbytes stderr_logfile_maxbytes stdout_logfile_backups stderr_logfile_backups": (
        "remove it; a log is rotated at 10 MiB with one copy, and logrotate can keep more"
    ),
    "time log_date_format log_type": "remove it; a log holds only what the program prints",
}
ADVICE = {key: advice for keys, advice in _ADVICE_BY_KEYS.items() for key in keys.split()}
_TOP_LEVEL_ADVICE = dict.fromkeys(("apps", "program", "programs"), _AN_AGENT) | {
    "supervisord": "remove it; the monitor needs no table of its own"
}
_RESTART_WORDS = {"true": "always", "false": "never", "unexpected": "on-failure"}


def refuse_their_keys(table: Mapping[str, object]) -> None:
    """Raises BadKeyError for the first such key of an agent's table or the policy, and names the rest."""
    _refuse(table, ADVICE)
    restart = table.get("restart")
    if isinstance(restart, str | bool) and (ours := _RESTART_WORDS.get(str(restart).lower())):
        raise BadKeyError("restart", f'must be one of on-failure, always, never; for that, write "{ours}"')


def refuse_their_tables(keys: Collection[str]) -> None:
    _refuse(keys, _TOP_LEVEL_ADVICE)


def _refuse(keys: Collection[str], advice: Mapping[str, str]) -> None:
    theirs = [key for key in keys if key in advice]
    if not theirs:
        return
    first, *others = theirs
    problem = f"unknown key, from pm2 or supervisord; {advice[first]}"
    if others:
        more = " and more" if len(others) > _MOST_NAMED else ""
        problem += f". See docs/porting.md for {', '.join(others[:_MOST_NAMED])}{more}"
    raise BadKeyError(first, problem)
