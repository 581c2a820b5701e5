from console.coding_agents.codex.pairing import LoadedThread, Terminal, pair


def terminal(key, started_at, title=None, *arguments, cwd="/p"):
    return Terminal(key, started_at, cwd, frozenset(arguments), title)


def thread(name, loaded_at, cwd="/p"):
    return LoadedThread(name, loaded_at, cwd, name)


def sure(threads, terminals, left=()):
    return {name: each.key for name, each in pair(threads, terminals, set(left)).sure.items()}


def test_each_thread_follows_its_clients_start():
    assert sure([thread("x", 1), thread("y", 6)], [terminal("a", 0), terminal("b", 5)]) == {
        "x": "a",
        "y": "b",
    }


def test_clients_that_start_together_are_in_doubt():
    pairing = pair([thread("x", 2), thread("y", 3)], [terminal("a", 0), terminal("b", 1)], set())
    assert pairing.sure == {}
    assert pairing.doubtful.keys() == {"x", "y"}


def test_a_folder_settles_the_doubt():
    threads = [thread("x", 2, "/q"), thread("y", 3)]
    assert sure(threads, [terminal("a", 0), terminal("b", 1, cwd="/q")]) == {"x": "b", "y": "a"}


def test_a_title_settles_the_doubt():
    threads = [thread("fix the parser", 2), thread("y", 3)]
    for title in ("fix the parser | p", "⠇ fix the... | p", "[ ! ] Action Required | fix the parser | p"):
        assert sure(threads, [terminal("a", 0), terminal("b", 1, title)]) == {"fix the parser": "b", "y": "a"}


def test_a_thread_whose_client_quit_is_given_to_no_other():
    pairing = pair([thread("x", 1), thread("y", 6)], [terminal("a", 0, "x | p")], set())
    assert pairing.sure.keys() == {"x"}
    assert pairing.doubtful == {}


def test_a_client_moves_to_its_new_thread():
    assert sure([thread("x", 1), LoadedThread("new", 99)], [terminal("a", 0, "p")]) == {"new": "a"}


def test_without_a_title_a_move_cannot_be_told_from_a_quit_unless_that_was_seen():
    threads, terminals = [thread("x", 1), thread("y", 99)], [terminal("a", 0)]
    assert sure(threads, terminals) == {}
    assert sure(threads, terminals, left=["y"]) == {"x": "a"}


def test_a_resumed_thread_is_no_longer_its_killed_clients():
    killed = Terminal("killed", 0)
    assert sure([thread("x", 1)], [killed]) == {"x": "killed"}
    assert sure([thread("x", 1)], [killed, terminal("b", 9, None, "resume", "x")]) == {"x": "b"}
