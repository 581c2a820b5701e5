async def open_outage(fleet, operator):
    for number in (1, 2, 3):
        fleet.suspend(f"w-{number}", f"Error: listen EADDRINUSE: address already in use :::800{number}")
    fleet.suspend("other", minutes_ago=20)
    await operator.open()
    await operator.see("4 suspended")


async def test_an_outage_is_one_row_that_expands_and_is_acted_on_whole(fleet, operator):
    await open_outage(fleet, operator)
    await operator.press("3", "g")
    await operator.see("▸ OUT-", "3 agents  ■ open", "3 Incidents 2", "Enter Expand")
    assert "w-2 " not in operator.screen.partition("╰")[0]
    await operator.press("enter")
    await operator.see("▾ OUT-", "3 Incidents 2", "Enter Fold")
    assert "w-2 " in operator.screen.partition("╰")[0]
    await operator.press("enter", "A")
    await operator.see("Acknowledge 3 incidents?")
    await operator.press("y")
    await operator.see("3 agents  ◆ acknowledged", "other     ■ open")
    await operator.press("r")
    await operator.see("Resume 3 agents?")


async def test_an_agent_leads_to_its_own_incident_inside_the_outage(fleet, operator):
    await open_outage(fleet, operator)
    await operator.select("w-2")
    await operator.press("A")
    await operator.see("Reminders stop for all 3 agents of OUT-")
    await operator.press("escape", "i")
    await operator.see("▾ OUT-", " · w-2 · ■ open")
