"""A tool set with an argument of every kind."""

from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from toolbarn import Date, Effect, Id, Keyword, NonBlank, Toolset

kitchen = Toolset("kitchen")
DESCRIBED = Field(description="Any.")


class Heat(Enum):
    LOW = "low"
    VERY_HIGH = "very_high"


class Shelf(BaseModel):
    room_name: Annotated[NonBlank, Field(alias="roomName", description="Where.")]
    level: Annotated[int, Field(description="From the floor.", ge=0)] = 1


class Echo(BaseModel):
    got: dict[str, Any]


@kitchen.tool(effect=Effect.READ)
def echo(
    note: Annotated[str | None, Field(description="Free text.", max_length=20)] = None,
    name: Annotated[NonBlank | None, DESCRIBED] = None,
    code: Annotated[Keyword | None, DESCRIBED] = None,
    page_size: Annotated[int | None, Field(description="How many.", ge=1, le=50)] = None,
    ratio: Annotated[float | None, DESCRIBED] = None,
    price: Annotated[Decimal | None, DESCRIBED] = None,
    include_old: Annotated[bool | None, Field(alias="includeOld", description="Old ones too.")] = None,
    heat: Annotated[Heat | None, DESCRIBED] = None,
    sides: Annotated[list[Literal["rice", "peas"]] | None, DESCRIBED] = None,
    ids: Annotated[list[Id] | None, Field(description="Some ids.", max_length=3)] = None,
    shelf: Annotated[Shelf | None, DESCRIBED] = None,
    shelves: Annotated[list[Shelf] | None, DESCRIBED] = None,
    extra: Annotated[dict[str, Any] | None, DESCRIBED] = None,
    due: Annotated[Date | None, DESCRIBED] = None,
    day: Annotated[date | None, DESCRIBED] = None,
    moment: Annotated[datetime | None, DESCRIBED] = None,
    uuid: Annotated[UUID | None, DESCRIBED] = None,
) -> Echo:
    """Returns what it was given."""
    return Echo(got={name: value for name, value in locals().items() if value is not None})


@kitchen.tool(effect=Effect.READ)
def ping() -> None:
    """Takes nothing and returns nothing."""


class Where(BaseModel):
    room_id: Annotated[Id | None, Field(validation_alias="room", description="Which room.")] = None


@kitchen.tool(effect=Effect.UPDATE)
def move_pans(
    shelf_id: Annotated[Id | None, DESCRIBED] = None,
    pan_ids: Annotated[list[Id] | None, DESCRIBED] = None,
    where: Annotated[Where | None, DESCRIBED] = None,
    to: Annotated[Keyword | None, DESCRIBED] = None,
) -> None:
    """Moves one shelf's pans, or all."""


@kitchen.tool(effect=Effect.DELETE)
def bin_leftovers(label: Annotated[str | None, DESCRIBED] = None, force: Annotated[bool, DESCRIBED] = False) -> None:
    """Throws away those with a label, or all."""
