"""From a key to a changed config: a form or the editor, a check, one question, and the action."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from os import environ
from pathlib import Path
from typing import TypeVar

from console.actions import adding, editing, reloading, tables, using_models
from console.actions.agents import table_name
from console.actions.catalog import ACTIONS
from console.actions.config_changes import Change
from console.actions.editing import BrokenFileError
from console.actions.model import Action, Request
from console.coding_agents.registry import PROGRAMS, installed_names
from console.config.model import AgentConfig, Config
from console.fleet.views import AgentView
from console.ui import config_forms
from console.ui.action_flow import ActionFlow
from console.ui.kit.editor import editor_command, run_editor
from console.ui.kit.pane import Dialog
from console.ui.kit.pane_app import in_thread
from console.workspace.workspace import Workspace
from store.errors import UsageError, UserError
from store.files.layout import CONFIG
from store.records.vocabulary import State

T = TypeVar("T")
Step = Callable[[], Awaitable[None]]

_DOWN = (State.SUSPENDED, State.CRASHED, State.PAUSED)


@dataclass
class ConfigFlow:
    actions: ActionFlow
    root: Path
    check_looks: Callable[[Config], object]
    """Raises UsageError for a theme or keys that would keep the console from opening."""

    async def begin(self, action: Action) -> None:
        if objection := self.actions.objection(action):
            raise UserError(objection)
        view = self.actions.browser.agent  # now, since the rows may move while a file is read
        steps: dict[str, Callable[[Action], Awaitable[None]]] = {
            "add": self._add,
            "scale": partial(self._scale, view),
            "remove": partial(self._remove, view),
            "edit-config": self._edit_config,
            "edit-env": partial(self._edit_env, view),
            "use-model": self._use_model,
            "reload": self._offer_reload,
        }

        async def begin_on_sound_config() -> None:
            if action.name != "edit-config":
                await self._consult(editing.sound_config)
            await steps[action.name](action)

        await self._mending(begin_on_sound_config)

    async def _add(self, action: Action) -> None:
        submit = partial(self._submit, action, adding.drafted)
        start = await self._consult(adding.usual_folder)
        self._show(config_forms.add_form(self._effect(action), start, submit))

    async def _scale(self, view: AgentView | None, action: Action) -> None:
        known = await self._consult(tables.scalable)
        chosen = table_name(view.agent) if view else None
        if chosen not in known:
            chosen = next((name for name, agent_ids in known.items() if not agent_ids), None)
        if chosen is None:
            key = self.actions.view_state.keymap.key("add")
            raise UserError(f"Scale needs an agent that the config starts by a command; {key} adds one")
        submit = partial(self._submit, action, tables.scaled)
        self._show(config_forms.scale_form(self._effect(action), known, chosen, submit))

    async def _use_model(self, action: Action) -> None:
        programs = await in_thread(installed_names)
        if not programs:
            key = self.actions.view_state.keymap.key("edit-config")
            raise UserError(
                f"Neither {' nor '.join(PROGRAMS)} is installed. "
                f"{key} edits the config, where any model's command can be the analyst_command."
            )
        has_analyst = await in_thread(self.actions.live.has_analyst)
        submit = partial(self._submit, action, using_models.drafted)
        self._show(config_forms.model_form(self._effect(action), programs, has_analyst, submit))

    async def _submit(
        self, action: Action, check: Callable[[Workspace, Request], object], request: Request
    ) -> None:
        """A refusal is raised while the form is open, so that what was typed stays."""
        await self._consult(lambda workspace: check(workspace, request))
        self.actions.perform(action, request)

    async def _remove(self, view: AgentView | None, action: Action) -> None:
        assert view is not None
        name = table_name(view.agent)
        changes = await self._consult(
            lambda workspace: reloading.pending(workspace, tables.removed(workspace, name).load())
        )
        perform = partial(self.actions.perform, action, Request((name,)))
        said = [self._effect(action)]
        self._show(config_forms.change_question(f"Remove {name}?", said, changes, perform, action.label))

    async def _edit_config(self, action: Action) -> None:
        editor_command(environ)  # before a config is written for it
        path = await self._consult(editing.config_to_edit)
        if await self._edit(path):
            await self._mending(partial(self._offer_reload, action))
        else:
            key = self.actions.view_state.keymap.key("reload")
            self.actions.messages.say(f"{CONFIG} is unchanged. {key} reloads it as it is.")

    async def _offer_reload(self, action: Action) -> None:
        preview = await self._consult(editing.preview_reload)
        try:
            self.check_looks(preview.config)
        except UsageError as error:
            raise BrokenFileError(self.root / CONFIG, error) from None
        said = [self._effect(action)]
        if not preview.is_monitored:
            said.append("No monitor runs, so this starts one.")
        request = Request((CONFIG,), config_signature=preview.signature)
        perform = partial(self.actions.perform, ACTIONS["reload"], request)
        self._show(
            config_forms.change_question(f"Reload {CONFIG}?", said, preview.changes, perform, "Reload")
        )

    async def _edit_env(self, view: AgentView | None, action: Action) -> None:
        assert view is not None
        agent_id = view.id
        editor_command(environ)
        entry = await self._consult(lambda workspace: editing.entry_of(workspace, agent_id))
        paths = {self._name(path): path for path in entry.env_file or (entry.cwd / ".env",)}
        edit = partial(self._edit_env_file, action, entry)
        if len(paths) > 1:
            self._show(config_forms.env_file_picker(agent_id, paths, edit))
        else:
            await edit(*paths.values())

    async def _edit_env_file(self, action: Action, entry: AgentConfig, path: Path) -> None:
        was_made = await self._consult(lambda workspace: editing.make_env_file(path))
        is_changed = await self._edit(path)
        if was_made and not is_changed:
            await in_thread(partial(path.unlink, missing_ok=True))
        if is_changed or not (entry.env_file or was_made):
            await self._mending(partial(self._offer_env_file, action, entry, path))
        else:
            self.actions.messages.say(f"{self._name(path)} is unchanged.")

    async def _offer_env_file(self, action: Action, entry: AgentConfig, path: Path) -> None:
        users = await self._consult(lambda workspace: editing.users_of(workspace, entry, path))
        if entry.id not in users:
            await self._offer_to_name(action, entry, path)
            return
        resume, restart, known = ACTIONS["resume"], ACTIONS["restart"], self.actions.view_state.agents
        views = [known[agent_id] for agent_id in users if agent_id in known]
        down = self._resumable(users)
        running = [
            view.id
            for view in views
            if view.id not in down and view.agent.runs.is_on and restart.objection(view) is None
        ]

        def act(resumed: list[str], restarted: list[str]) -> None:
            for chosen, agent_ids in ((resume, resumed), (restart, restarted)):
                if agent_ids:
                    request = Request(tuple(agent_ids), reason=f"edited {self._name(path)}")
                    self.actions.perform(chosen, request)

        if down or running:
            self._show(config_forms.env_question(self._name(path), down, running, act))
        else:
            self.actions.messages.say(
                f"{self._name(path)} is saved. Its agents read it when they next start."
            )

    async def _offer_to_name(self, action: Action, entry: AgentConfig, path: Path) -> None:
        changes = await self._consult(
            lambda workspace: reloading.pending(
                workspace, tables.with_env_file(workspace, entry.id, path)[1].load()
            )
        )
        name = entry.table_name
        known = self.actions.view_state.agents
        siblings = [view.id for view in known.values() if table_name(view.agent) == name]
        down = [each for each in self._resumable(siblings) if each in changes.of(Change.UPDATE_SUSPENDED)]
        request = Request((entry.id,), env_file=path, then_resume=tuple(down))
        changes = replace(changes, agents=changes.agents | dict.fromkeys(down, Change.RESUME))
        title, perform = f"Give {self._name(path)} to {name}?", partial(self.actions.perform, action, request)
        self._show(config_forms.change_question(title, [self._effect(action)], changes, perform, "Give it"))

    def _resumable(self, agent_ids: list[str]) -> list[str]:
        """Those that are down, and whose resume overrules no safeguard."""
        resume, known = ACTIONS["resume"], self.actions.view_state.agents
        down = [known[each] for each in agent_ids if each in known and known[each].state in _DOWN]
        return [view.id for view in down if resume.objection(view) is None and resume.needs(view) is None]

    async def _mending(self, step: Step) -> None:
        """Take the step. If a broken file stops it, offer the editor, and then take it again."""
        try:
            await step()
        except BrokenFileError as error:
            path = error.path

            async def edit_again() -> None:
                await self._edit(path)
                await self._mending(step)

            fault = str(error).replace(f"{self.root}/", "")
            self._show(config_forms.broken_question(self._name(path), fault, edit_again))

    async def _edit(self, path: Path) -> bool:
        """Whether the file changed."""
        command, before = editor_command(environ), await in_thread(editing.contents, path)
        code = run_editor(self.actions.app, command, path)
        is_changed = await in_thread(editing.contents, path) != before
        if code and not is_changed:
            self.actions.messages.say(
                f"{Path(command[0]).name} ended with status {code}.", subject=frozenset()
            )
        return is_changed

    async def _consult(self, work: Callable[[Workspace], T]) -> T:
        return await in_thread(self.actions.live.consult, work)

    def _effect(self, action: Action) -> str:
        return self.actions.live.effect(action, self.actions.view_state.summary.monitors[0])

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def _show(self, dialog: Dialog) -> None:
        self.actions.app.layout.dialogs.append(dialog)
