"""Running the command in a fork of a process that has already done the imports. POSIX only."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from multiprocessing.connection import Connection


def _main(arguments, folder, environment, streams):
    from amph_tui.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, (stream, name) in enumerate(zip(streams, ("stdin", "stdout", "stderr"), strict=False)):
        os.dup2(stream.fileno(), number)
        setattr(sys, name, open(number, "w" if number else "r", encoding="utf-8", closefd=False))  # noqa: SIM115
    sys.argv = ["amph-tui", *arguments]
    main()


def start(arguments, folder, environment, *streams):
    """`streams` are connections, for standard input, output and error."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["pytest", "tests.cli.warm", __name__])
    process = forks.Process(target=_main, args=(arguments, folder, dict(environment), streams))
    process.start()
    return process


def run(arguments, folder, text):
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        given.write(text.encode())
        given.seek(0)
        streams = [Connection(os.dup(file.fileno())) for file in (given, output, errors)]
        process = start(arguments, folder, os.environ, *streams)
        try:
            process.join()
        finally:
            process.kill()
        output.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(arguments, process.exitcode, output.read().decode(), errors.read().decode())
