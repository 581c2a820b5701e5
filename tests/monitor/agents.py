"""Config for small real agents."""

QUICK = '[policy]\nstable_after = "0.5s"\nstop_timeout = "0.5s"\n'
SLEEPER = "['sleep', '600']"
NEEDS_KEY = (
    """['sh', '-c', 'test -e key && exec sleep 600; echo "Missing environment variable: API_KEY"; exit 1']"""
)


def agent(name, command=SLEEPER, more=""):
    return f"\n[agents.{name}]\ncommand = {command}\n{more}\n"
