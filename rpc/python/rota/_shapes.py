"""Makes Python's form of each schema type, as core/schema/annotations.capnp directs."""

import dataclasses
import keyword
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from rota._schemas import load
from rota.errors import error_of

_EPOCH = datetime.fromtimestamp(0, UTC)
_NO_DISCRIMINANT = 0xFFFF
# Left out of repr, and so of notebooks and logs.
_SECRET_FIELDS = {"bundle", "env", "pod_template", "settings", "token", "user_key"}


class Shape(NamedTuple):
    """A type as a stub spells it, and how to get there from pycapnp's value."""

    annotation: str
    convert: Callable[[Any], Any]


class Attribute(NamedTuple):
    name: str
    shape: Shape  # Converts the reader of the whole struct.


_UNITS = {
    "thousandths": Shape("float", lambda count: count / 1000),
    "time": Shape("datetime", lambda micros: _EPOCH + timedelta(microseconds=micros)),
    "duration": Shape("timedelta", lambda micros: timedelta(microseconds=micros)),
}
_SCALARS = {"bool": "bool", "text": "str", "data": "bytes", "float32": "float", "float64": "float"}


class Shapes:
    """The frozen dataclasses of everything that `User` and `Admin` reply with."""

    def __init__(self) -> None:
        self.classes: dict[str, type] = {}
        self._structs: dict[int, Shape] = {}
        marks = load("annotations", "core").schema.node.nestedNodes
        self._mark_names = {mark.id: mark.name for mark in marks}
        api = load("api")
        for interface in (api.User, api.Admin, api.Session, api.Backup):
            for method in interface.schema.methods.values():
                for field in method.result_type.fields_list:
                    if field.proto.slot.type.which() == "struct":
                        self._struct(field.schema)

    def decode(self, reader: Any) -> Any:
        return self._structs[reader.schema.node.id].convert(reader)

    def _marks(self, proto: Any) -> set[str]:
        return {self._mark_names.get(annotation.id, "") for annotation in proto.annotations}

    def _struct(self, schema: Any) -> Shape:
        if schema.node.id not in self._structs:
            name = schema.node.displayName[schema.node.displayNamePrefixLength :]
            if name == "Refusal":
                shape = Shape("Refused", error_of)
            elif schema.union_fields:
                shape = self._union(name, schema)
            else:
                shape = self._record(name, list(self._attributes(schema)))
            self._structs[schema.node.id] = shape
        return self._structs[schema.node.id]

    def _record(self, name: str, attributes: list[Attribute], *bases: type) -> Shape:
        assert name not in self.classes, f"two records are called {name}"
        fields = [
            (key, shape.annotation, dataclasses.field(repr=key not in _SECRET_FIELDS))
            for key, shape in dict(attributes).items()
        ]
        record = dataclasses.make_dataclass(name, fields, bases=bases, frozen=True, kw_only=True)
        record.__module__ = "rota.records"
        self.classes[name] = record
        return Shape(
            name, lambda reader: record(**{key: get(reader) for key, (_, get) in attributes})
        )

    def _union(self, name: str, schema: Any) -> Shape:
        """A subclass for each member. One that is newer than the schemas gets the base class."""
        common = list(self._attributes(schema))

        def with_type(type_name: str) -> list[Attribute]:
            return [*common, Attribute("type", Shape("str", lambda _: type_name))]

        unknown = self._record(name, with_type("Unknown"))
        members = {}
        for member in schema.union_fields:
            title = _capitalized(member)
            attributes = [*with_type(title), *self._flattened(schema.fields[member])]
            members[member] = self._record(title, attributes, self.classes[name])

        def convert(reader: Any) -> Any:
            known = (shape for member, shape in members.items() if reader._has(member))
            return next(known, unknown).convert(reader)

        return Shape(name, convert)

    def _attributes(self, schema: Any) -> Iterator[Attribute]:
        for field in schema.fields_list:
            if field.proto.discriminantValue != _NO_DISCRIMINANT:
                continue
            # A flattened list, such as the custom resources, has no names that are known here.
            if "flatten" in self._marks(field.proto) and field.proto.slot.type.which() == "struct":
                yield from self._flattened(field)
            else:
                yield Attribute(_snake_case(field.proto.name), self._field(field))

    def _flattened(self, field: Any) -> Iterator[Attribute]:
        def inside(get: Callable[[Any], Any]) -> Callable[[Any], Any]:
            return lambda reader: get(reader._get_by_field(field))

        for name, (annotation, get) in self._attributes(field.schema):
            yield Attribute(name, Shape(annotation, inside(get)))

    def _field(self, field: Any) -> Shape:
        marks = self._marks(field.proto)
        slot = field.proto.slot
        kind = str(slot.type.which())
        if units := marks & _UNITS.keys():
            annotation, convert = _UNITS[units.pop()]
        elif "object" in marks:
            annotation, convert = self._mapping(field.schema.elementType)
        else:
            annotation, convert = self._value(slot.type, lambda: field.schema)

        def get(reader: Any) -> Any:
            return convert(_lenient(reader._get_by_field, field))

        if not marks & {"optional", "shared"}:
            return Shape(annotation, get)
        is_pointer = kind in ("struct", "list", "text", "data")
        default = None if is_pointer else getattr(slot.defaultValue, kind)

        def get_if_present(reader: Any) -> Any:
            if is_pointer:
                return get(reader) if reader._has_by_field(field) else None
            return get(reader) if reader._get_by_field(field) != default else None

        return Shape(f"{annotation} | None", get_if_present)

    def _mapping(self, entry: Any) -> Shape:
        first, *rest = entry.fields_list
        key = self._field(first)
        value = self._field(rest[0]) if len(rest) == 1 else self._struct(entry)
        return Shape(
            f"dict[{key.annotation}, {value.annotation}]",
            lambda items: {key.convert(item): value.convert(item) for item in items},
        )

    def _value(self, of: Any, schema: Callable[[], Any]) -> Shape:
        """`schema` is lazy because pycapnp has none for a scalar."""
        match kind := str(of.which()):
            case "struct":
                return self._struct(schema())
            case "enum":
                return self._enum(schema().node)
            case "list":
                annotation, convert = self._value(of.list.elementType, lambda: schema().elementType)
                return Shape(
                    f"list[{annotation}]",
                    lambda items: [
                        convert(_lenient(items.__getitem__, at)) for at in range(len(items))
                    ],
                )
        return Shape(_SCALARS.get(kind, "int"), lambda value: value)

    def _enum(self, node: Any) -> Shape:
        spell = _capitalized if "capitalized" in self._marks(node) else str
        names = dict(enumerate(spell(each.name) for each in node.enum.enumerants))
        return Shape("str", lambda value: names.get(value.raw, spell("unknown")))


def _lenient(get: Callable[[Any], Any], key: Any) -> Any:
    """Text that is not UTF-8 gets U+FFFD, as in `--json`."""
    try:
        return get(key)
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


def _capitalized(name: str) -> str:
    return name[0].upper() + name[1:]


def _snake_case(name: str) -> str:
    name = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)
    return name + "_" * keyword.iskeyword(name)


SHAPES = Shapes()
