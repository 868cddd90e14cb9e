"""Running a function under Hydra, with paths that need no quoting and errors that need no traceback."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import hydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mudsem_torch.cli.console import plain_errors, spare_the_collector
from mudsem_torch.cli.runs import DATA_PATHS, MODEL_PATHS
from mudsem_torch.errors import MudsemError, near_spellings

_PACKED = Path(__file__).parents[1] / "conf"
CONF = _PACKED if _PACKED.is_dir() else _PACKED.parents[1] / "conf"  # a wheel's, or a checkout's
_TEXT_KEY = re.compile(
    r"out|resume|start_from|run|(protocol|then\.\w+)\.(corpus|words|queries|classes)"
    rf"|model\.({'|'.join(MODEL_PATHS)})|data\.({'|'.join(DATA_PATHS)}|scales|columns\.\w+)"
    r"|hydra\.((run|sweep)\.dir|launcher\.submitit_folder)"
)
_ITEM = re.compile(r"""('[^']*'|"[^"]*"|[^,\s](?:[^,]*[^,\s])?)""")

OmegaConf.register_new_resolver(
    "if_given", lambda given, value: None if given is None else value, replace=True
)


class CommandLine:
    """Hydra's flags, and its overrides by key, as they were typed."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.flags = [argument for argument in arguments if "=" not in argument or argument.startswith("-")]
        pairs = (argument.partition("=") for argument in arguments if argument not in self.flags)
        self.overrides = {key: value for key, _, value in pairs}
        self.sweeping = (
            bool({"-m", "--multirun"} & {*self.flags}) or self.overrides.get("hydra.mode") == "MULTIRUN"
        )

    def text(self, key: str) -> str | None:
        """An override's value, less any quotes that were meant for Hydra."""
        return _unquoted(self.overrides[key]) if self.overrides.get(key, "null") != "null" else None

    def for_hydra(self) -> list[str]:
        overrides = []
        for key, value in self.overrides.items():
            if _TEXT_KEY.fullmatch(key.lstrip("+")) and value != "null":
                value = self._quoted(key, value)
            overrides.append(f"{'++' * key.startswith(('trainer.', 'data.columns', 'then.'))}{key}={value}")
        return overrides + self.flags

    def _quoted(self, key: str, value: str) -> str:
        """Hydra's grammar refuses accents and brackets. Lists and sweeps keep their commas."""
        if key != "out" and not os.path.exists(os.path.expanduser(value)):  # noqa: PTH110, PTH111
            if value.startswith("[") and value.endswith("]"):
                return f"[{','.join(map(_quote, _ITEM.findall(value[1:-1])))}]"
            if self.sweeping:
                return ",".join(map(_quote, _ITEM.findall(value)))
        return _quote(value.replace("${", "\\${") if Path(value).exists() else value)


def launch(task: Callable[[DictConfig], Any], config_name: str, command: CommandLine, conf: Path) -> None:
    """Call `task` with the composed config: once, or for each job of a sweep."""
    spare_the_collector()
    argv = [config_name, *command.for_hydra()]
    if not command.sweeping:
        task = plain_errors()(_explained(conf, config_name)(task))  # before Hydra can add its own report
    with (
        _explained(conf, config_name),
        mock.patch.object(sys, "argv", argv),
        mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
    ):
        hydra.main(str(conf.resolve()), config_name, version_base="1.3")(task)()


def plain(config: DictConfig) -> dict[str, Any]:
    values = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    assert isinstance(values, dict)
    return {str(key): value for key, value in values.items()}


@contextmanager
def _explained(conf: Path, config_name: str) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise MudsemError(_explain(str(error), conf, config_name)) from None


def _explain(message: str, conf: Path, config_name: str) -> str:
    if unknown := re.match(r"Could not override '([^']*)'", message):
        key, known = unknown[1], set(_keys(conf, config_name))
        if key in known:
            group = key.partition(".")[0]
            return f"the chosen {group} has no setting {key!r}. Add --help to see those that it has"
        same_end = [other for other in known if other.rpartition(".")[2] == key.rpartition(".")[2]]
        hint = f" (did you mean {min(same_end, key=len)!r}?)" if same_end else near_spellings(key, known)
        return f"there is no setting {key!r}{hint}. Add --help to see them all"
    if re.search(r"Could not find 'hydra/launcher/(joblib|submitit)", message):
        return "that launcher needs: pip install hydra-joblib-launcher hydra-submitit-launcher"
    if choice := re.search(r"Could not find '(\w+)/([^']*)'", message):
        names = sorted(path.stem for path in (conf / choice[1]).glob("*.yaml"))
        return f"{choice[1]} must be one of {', '.join(names)}, not {choice[2]!r}"
    if missing := re.match(r"Missing mandatory value: (\S+)", message):
        return f"{missing[1]}= is needed"
    return message.strip()


def _keys(conf: Path, config_name: str) -> Iterator[str]:
    """Every dotted key that some choice of groups would have."""

    def walk(values: Any, prefix: str) -> Iterator[str]:
        for key, value in values.items():
            yield f"{prefix}{key}"
            if isinstance(value, dict):
                yield from walk(value, f"{prefix}{key}.")

    top: Any = OmegaConf.to_container(OmegaConf.load(conf / f"{config_name}.yaml"))
    yield from walk(top, "")
    for group in (name for entry in top["defaults"] if isinstance(entry, dict) for name in entry):
        yield group
        for path in (conf / group).glob("*.yaml"):
            yield from walk(OmegaConf.to_container(OmegaConf.load(path)), f"{group}.")


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _quote(text: str) -> str:
    return QuotedString(_unquoted(text), Quote.single).with_quotes()
