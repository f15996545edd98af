"""Model files from the Hugging Face hub, kept in its shared cache."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import time
from typing import Any

import huggingface_hub as hf
from huggingface_hub import constants
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]
from tqdm import tqdm

from insightflow.errors import InsightFlowError, InvalidInput, Unavailable
from insightflow.llm.progress import ModelNotServed, ProgressCallback
from insightflow.schemas.models import Progress

_ABANDONED_SECONDS = 600

# Slow mirrors are often given a practically infinite HF_HUB_ETAG_TIMEOUT, which overflows poll().
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


def download_files(
    repo: str, select_files: Callable[[list[str]], list[str]], report: ProgressCallback
) -> Path:
    """Downloads the files that `select_files` picks from the listing, and returns their directory."""
    with _translate_errors(repo):
        _delete_abandoned_downloads(repo)
        info = hf.HfApi().model_info(repo, timeout=30)
        paths = [
            (name, _download_file(repo, name, report))
            for name in select_files([file.rfilename for file in info.siblings or ()])
        ]
    name, path = paths[0]
    return path.parents[name.count("/")]


def get_cached_directory(repo: str) -> Path | None:
    """The cached snapshot directory, which may be incomplete. Makes no request."""
    with _translate_errors(repo):
        validate_repo_id(repo)
    with suppress(OSError):
        return (
            _get_repo_directory(repo)
            / "snapshots"
            / (_get_repo_directory(repo) / "refs/main").read_text().strip()
        )
    return None


def is_served(repo: str) -> bool:
    """Anyone may list a gated repository, so this asks about one of its files too."""
    with suppress(InsightFlowError), _translate_errors(repo):
        for file in hf.HfApi().model_info(repo, timeout=10).siblings or ():
            if file.rfilename.endswith((".gguf", ".safetensors", ".onnx")):
                return bool(hf.get_hf_file_metadata(hf.hf_hub_url(repo, file.rfilename), timeout=10))
    return False


def _get_repo_directory(repo: str) -> Path:
    return Path(constants.HF_HUB_CACHE) / f"models--{repo.replace('/', '--')}"


def _delete_abandoned_downloads(repo: str) -> None:
    """An interrupted download leaves a partial file that the hub client never resumes."""
    for part in _get_repo_directory(repo).glob("blobs/*.incomplete"):
        with suppress(OSError):
            if time() - part.stat().st_mtime > _ABANDONED_SECONDS:
                part.unlink()


def _download_file(repo: str, name: str, report: ProgressCallback) -> Path:
    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            self.n += n
            report(Progress(step=f"Downloading {repo}: {name}", done=int(self.n), total=self.total or None))

        # Given these two methods, a Xet download uses this bar alone instead of adding one for the network.
        def update_transfer(self, n: float = 1) -> None:
            self.update(0)

        def set_transfer_postfix_str(self, postfix: str, refresh: bool = False) -> None:
            pass

    return Path(hf.hf_hub_download(repo, name, tqdm_class=Bar))


@contextmanager
def _translate_errors(repo: str) -> Iterator[None]:
    try:
        yield
    except InsightFlowError:
        raise
    except HFValidationError as error:
        raise InvalidInput(f"{repo!r} is not a name on the model hub. Write it as hf:ORG/REPO.") from error
    except Exception as error:  # the client lets through errors of two HTTP stacks and of the disk
        # It reports a refused file as one missing from the cache, with the real answer as the cause.
        cause = (error.__cause__ if isinstance(error, LocalEntryNotFoundError) else None) or error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (401, 403, 404):
            raise (Unavailable if status == 401 else ModelNotServed)(
                f"The model hub answered {status} for {repo}. Check the name, and set HF_TOKEN if the "
                "model is private or gated."
            ) from error
        reason = f"the hub answered {status}" if status else str(cause).partition("\n")[0].rstrip(".")
        raise Unavailable(
            f"Cannot download {repo}: {reason}. Check the network and the free disk space, then try again."
        ) from error
