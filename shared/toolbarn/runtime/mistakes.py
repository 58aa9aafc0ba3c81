"""Finds an author's mistakes before anything is served. A cold start skips this: the bundle's build ran it."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from pydantic import BaseModel, PydanticUserError

from toolbarn.problem import SetupError
from toolbarn.runtime.catalog import Catalog, history_of, source_of, tables_of
from toolbarn.runtime.scalars import fold
from toolbarn.runtime.shapes import Argument, UnportableType
from toolbarn.runtime.tool import Tool
from toolbarn.runtime.toolset import Toolset

RESERVED_RESULTS = {"success", "error", "dry_run"}


def check(catalog: Catalog, *, migrations: bool = True) -> None:
    """Raises SetupError with a line for each mistake."""
    found = [f"Tool {tool.name}: {mistake}" for tool in catalog.tools.values() for mistake in _in_tool(tool)]
    for toolset in catalog.toolsets.values():
        found += [f"Tool set {toolset.name}: {mistake}" for mistake in _in_toolset(toolset, migrations)]
    if found:
        raise SetupError("\n".join(found))


def _in_toolset(toolset: Toolset, migrations: bool) -> Iterator[str]:
    history = history_of(toolset)
    for table in sorted(tables_of(toolset) - history.tables):
        yield f'table {table} lacks its prefix. Set __tablename__ = "{toolset.name}_{table}".'
    if migrations and history.tables and not any(history.folder.glob("*.py")):
        yield f'its tables have no migration. Run: toolbarn migrate --new {source_of(toolset)} "Create the tables"'


def _in_tool(tool: Tool) -> Iterator[str]:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", tool.name):
        yield "some models refuse this name. Use up to 64 of a-z, 0-9 and _, starting with a letter."
    if not tool.description:
        yield "it has no description. Give it a docstring that says when to use it and what comes back."
    for parameter in inspect.signature(tool.function).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            yield f"argument {parameter.name} cannot be passed by name. Give each argument a plain parameter."
    if tool.dry_run_default is not None and not tool.writes:
        yield "it only reads, so a dry run means nothing. Remove dry_run."
    try:
        yield from _in_parameters(tool)
        yield from _in_result(tool)
    except UnportableType as error:
        yield f"argument {error}."
    except (NameError, PydanticUserError) as error:
        yield f"its types cannot be read: {str(error).splitlines()[0]}"


def _in_parameters(tool: Tool) -> Iterator[str]:
    own = tool.parameters.published
    yield from _undescribed(own, "")
    for name, count in Counter(map(fold, [*own, *tool.runtime_arguments])).items():
        if count > 1:
            spelled = next(argument for argument in own if fold(argument) == name)
            yield f"argument {spelled} has the name of another, or of one that the runtime adds. Rename or remove it."
    if "dry_run" in own and tool.dry_run_default is None:
        yield "nothing would roll back its dry_run argument. Write @….tool(dry_run=False) and read call.dry_run."
    if tool.parameters.services and not inspect.iscoroutinefunction(tool.function):
        yield "it declares a service, so it must be `async def`."


def _undescribed(arguments: Mapping[str, Argument], prefix: str) -> Iterator[str]:
    for name, argument in arguments.items():
        if not argument.description:
            yield f'argument {prefix}{name} has no description. Write Annotated[…, Field(description="…")].'
        shape = argument.shape
        while shape.item:
            shape = shape.item
        yield from _undescribed(shape.fields, f"{prefix}{name}.")


def _in_result(tool: Tool) -> Iterator[str]:
    if tool.result is not None and not (isinstance(tool.result, type) and issubclass(tool.result, BaseModel)):
        yield "its result has no schema. Annotate it to return a pydantic model, or None."
        return
    fields = tool.result.model_json_schema(mode="serialization").get("properties", {}) if tool.result else {}
    for name in sorted(RESERVED_RESULTS & fields.keys()):
        yield f"the runtime sets {name} in every result. Rename or remove that field."
