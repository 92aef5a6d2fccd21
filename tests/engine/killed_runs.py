"""Train CONFIG again and again under a plain Runner, into FOLDER/N, and kill run N at its Nth
change to a checkpoint file. The last run meets no kill. Run 0 dies halfway through a write.
"""

import os
import resource
import signal
import sys
from itertools import count
from pathlib import Path

from mmengine import Config
from mmengine.runner import Runner, runner


def kill_at(change: int, work_dir: Path) -> None:
    changes = count(1)

    def watch(event: str, args: tuple) -> None:
        writing = event == "open" and args[1] == "w"
        if not (writing or event in ("os.rename", "os.remove")):
            return
        path = Path(str(args[0]))
        if path.parent != work_dir or not (writing or path.exists()):
            return
        if writing and path.match(".*.pth"):  # Run 0 stands for all half-written drafts.
            if change == 0 and (work_dir / "last_checkpoint").exists():
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        elif next(changes) == change:
            if writing:  # The event comes before the file is emptied, and the worst time is after.
                os.close(os.open(path, args[2]))
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


if __name__ == "__main__":
    cfg = Config.fromfile(sys.argv[1])
    # These take longer than the runs do.
    runner.collect_env = dict
    Config._format_python_code = property(lambda _: False, lambda *_: None)
    import torch._dynamo  # noqa: F401  (optimisers load it on first use, in every child)

    for change in count():
        cfg.work_dir = f"{sys.argv[2]}/{change}"
        if os.fork() == 0:
            run = Runner.from_cfg(cfg)
            kill_at(change, Path(cfg.work_dir))
            run.train()
            os._exit(0)
        status = os.wait()[1]
        if not os.WIFSIGNALED(status):
            sys.exit(os.waitstatus_to_exitcode(status))
