"""The shape of the Agents table, whose cells are in `agent_row.py`. Light to import, for the first frame."""

from console.ui.kit.table import Column

COLUMNS = (
    Column("AGENT", most=24),
    Column("STATE", least=9),
    Column("FOR", least=5, right=True),
    Column("WHY / DOING", least=32, most=56, stretches=True),
    Column("BLOCKS", right=True),
    Column("TODAY", right=True),
    Column("RATE", right=True, spare=5),
    Column("CPU", right=True, spare=2),
    Column("", spare=9),
    Column("MEM", right=True, spare=1),
    Column("", spare=8),
    Column("RISK", spare=3),
    Column("", spare=5, drops_early=True),
    Column("COH", spare=4),
    Column("", spare=7, drops_early=True),
    Column("BRANCH · PANE", most=22, spare=1),
    Column("BEGAN WITH", most=32, spare=8, drops_early=True),
    Column("HOST", most=16, spare=6),
    Column("ROLE", most=14, spare=10, drops_early=True),
)
SHARE_BESIDE, SHARE_BELOW = 0.385, 0.5
