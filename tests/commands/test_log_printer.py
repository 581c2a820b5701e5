from console.commands.log_printer import LogPrinter
from store.files.logs import LogChange

NOTHING = LogChange(0, [])


def test_a_question_is_printed_once_it_rests_and_then_completed(capsys):
    printer = LogPrinter(as_json=False)
    printer.show(LogChange(0, ["one", "Go on? "]), True, 10.0)
    assert capsys.readouterr().out == "one\n"
    printer.show(NOTHING, True, 10.5)
    assert capsys.readouterr().out == "Go on? "
    printer.show(LogChange(1, ["Go on? yes", "two"]), False, 11.0)
    assert capsys.readouterr().out == "yes\ntwo\n"


def test_a_bar_is_repeated_seldom_and_its_last_state_always(capsys):
    printer = LogPrinter(as_json=False)
    printer.begin(["old", "0%"], 1, is_mid_line=True)
    for step in range(1, 31):
        printer.show(LogChange(1, [f"{step}%"]), True, 10 + step / 8)
    printer.show(NOTHING, True, 20.0)
    assert capsys.readouterr().out == "0%\n17%\n30%"


def test_only_the_redrawn_lines_are_repeated(capsys):
    printer = LogPrinter(as_json=True)
    printer.begin(["a: waiting", "b: waiting"], 5, is_mid_line=False)
    printer.show(LogChange(2, ["a: done", "b: waiting"]), False, 10.0)
    printer.show(NOTHING, False, 11.0)
    assert capsys.readouterr().out == '"a: waiting"\n"b: waiting"\n"a: done"\n'


def test_an_open_line_that_is_erased_is_ended_before_the_next(capsys):
    printer = LogPrinter(as_json=False)
    printer.begin(["spinning"], 5, is_mid_line=True)
    printer.show(LogChange(1, []), False, 10.0)
    printer.show(NOTHING, False, 11.0)
    printer.show(LogChange(0, ["done"]), False, 12.0)
    assert capsys.readouterr().out == "spinning\ndone\n"


def test_many_lines_come_once_each(capsys):
    printer, lines = LogPrinter(as_json=False), [str(number) for number in range(900)]
    for start in range(0, 900, 300):
        printer.show(LogChange(0, lines[start : start + 300]), False, 10.0)
    assert capsys.readouterr().out.split() == lines
