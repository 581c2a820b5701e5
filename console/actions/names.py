"""What each action does, in one line. Apart from the catalog, so that `--help` imports nothing heavy."""

HELP = {
    "resume": "resume agents, and wait until they are really back",
    "approve": "allow what a coding session asks for",
    "deny": "refuse what a coding session asks for",
    "assign-reviewer": "give a stuck agent a reviewer, opening a review if it has none",
    "verdict": "give the verdict of a review yourself",
    "start": "start stopped agents",
    "stop": "stop agents and all their descendants",
    "restart": "stop agents and start them again; this is no crash",
    "forget": "take agents that are gone for good off the table",
    "add": "add an agent to the config, and wait until it is up",
    "scale": "set how many replicas of an agent run",
    "remove": "stop an agent and take it out of the config",
    "edit-config": "edit the config in your editor, then reload it",
    "edit-env": "edit the agent's env file, then restart it",
    "reload": "put the config file in force",
    "ack": "acknowledge incidents, which stops their reminders",
    "close": "close incidents without resuming their agents",
    "reply": "answer a blocked or needs_input task, and make it available",
    "connect": "add our hooks to a session's program, for all your projects",
    "start-monitor": "start this host's monitor in the background",
}
