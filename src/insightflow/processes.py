"""Options for `subprocess.Popen` that differ between platforms."""

import subprocess
import sys
from typing import Any

# Keeps the terminal's Ctrl-C from reaching a child process. Windows ignores `start_new_session`.
if sys.platform == "win32":
    DETACHED_POPEN_OPTIONS: dict[str, Any] = {
        "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    }
else:
    DETACHED_POPEN_OPTIONS: dict[str, Any] = {"start_new_session": True}
