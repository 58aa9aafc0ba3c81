"""The rules for tasks."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from toolbarn import Call, InvalidArguments, NotAuthorized, Page, ToolError
from toolbarn.toolsets.todo.models import Priority, Task
from toolbarn.toolsets.todo.repository import TaskRepository


class TaskNotFound(ToolError):
    """No task has that id."""

    name = "TASK_NOT_FOUND"
    code = 4006


class TaskService:
    def __init__(self, call: Call) -> None:
        self._tasks = TaskRepository(call)

    def add(self, title: str, description: str | None, priority: Priority, due_date: str | None) -> Task:
        return self._tasks.add({"title": title, "description": description, "priority": priority, "due_date": due_date})

    def page(self, status: str, limit: int | None, cursor: str | None) -> Page[Task]:
        return self._tasks.page(None if status == "all" else status == "completed", limit, cursor)

    def update(self, task_id: str, fields: Mapping[str, Any], clear: Sequence[str] = ()) -> Task:
        """A field whose value is None stays as it is."""
        changes = {name: value for name, value in fields.items() if value is not None}
        if both := [name for name in clear if name in changes]:
            raise InvalidArguments(dict.fromkeys(both, "it is both set and named in clear; do one or the other"))
        changes |= dict.fromkeys(sorted(clear))
        if not changes:
            raise InvalidArguments({"arguments": f"nothing to update; give one of {', '.join(fields)} or clear"})
        return self._tasks.change(task_id, changes) or self._refuse(task_id)

    def delete(self, task_id: str) -> Task:
        return self._tasks.remove(task_id) or self._refuse(task_id)

    def _refuse(self, task_id: str) -> NoReturn:
        if self._tasks.exists_for_anyone(task_id):
            raise NotAuthorized("That task belongs to another user. Use a task_id from list_tasks.")
        raise TaskNotFound("Task not found. Use a task_id from list_tasks.")
