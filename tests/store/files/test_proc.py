import os
import shutil
import subprocess

import psutil

from store.files.proc import stat_of


def test_a_name_with_brackets_and_spaces_shifts_no_field(tmp_path):
    program = tmp_path / "a) Z 1 (b"
    program.symlink_to(shutil.which("cat"))
    with subprocess.Popen(
        ["cat"], executable=program, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdin.write(b"up\n")
        child.stdin.flush()
        assert child.stdout.readline() == b"up\n"
        stat, expected = stat_of(child.pid), psutil.Process(child.pid)
        assert stat.name == program.name
        assert (stat.parent, stat.group, stat.threads) == (os.getpid(), os.getpgrp(), 1)
        age = expected.create_time() - psutil.boot_time()
        assert abs(stat.start_ticks / os.sysconf("SC_CLK_TCK") - age) < 2
    assert stat_of(child.pid) is None
