"""Avro and Protobuf in the framing of Confluent's Schema Registry. Needs the `registry` extra."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka.schema_registry import (
    SchemaRegistryClient,
    SchemaRegistryError,
    prefix_schema_id_deserializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import empty_pb2, json_format, message_factory

from madstream.messages.errors import InvalidPost, Unavailable
from madstream.messages.jsontext import as_document
from madstream.stream.kafka.settings import RegistrySettings
from madstream.stream.tls import tls_context

_TIMEOUT_SECONDS = 10
# The registry's codes for no such subject, version and schema. Any other 404 is a wrong address.
_NOT_REGISTERED = {40401, 40402, 40403}


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        options: dict[str, Any] = {
            "url": settings.registry_url,
            "timeout": _TIMEOUT_SECONDS,
            "max.retries": 0,
        }
        if settings.registry_ca_file:
            tls_context(settings.registry_ca_file)
            options["ssl.ca.location"] = str(settings.registry_ca_file)
        if settings.registry_login:
            options["basic.auth.user.info"] = settings.registry_login.get_secret_value()
        client = _Client(options)
        self._format = settings.input_format
        self._read = AvroDeserializer(client) if self._format == "avro" else _AnyProtobuf(client)

    def document(self, value: bytes) -> Any:
        """Read a record by its writer's schema. Blocks to fetch one that is new.

        Raises InvalidPost for a bad record, and Unavailable where the registry is to blame.
        """
        try:
            return as_document(self._read(value), lambda data: base64.b64encode(data).decode())
        except (InvalidPost, Unavailable):
            raise
        except Exception as error:  # damaged bytes raise all kinds, with messages that quote them
            raise InvalidPost(
                "invalid_record",
                f"not {self._format} in the Schema Registry's framing ({type(error).__name__})",
            ) from None


class _Client(SchemaRegistryClient):
    """Tells a failure of the registry from one of a record, which the deserializers mix."""

    def get_schema(self, *args: Any, **kwargs: Any) -> Any:
        with _lookup():
            return super().get_schema(*args, **kwargs)

    def get_schema_by_guid(self, *args: Any, **kwargs: Any) -> Any:
        with _lookup():
            return super().get_schema_by_guid(*args, **kwargs)

    def get_version(self, *args: Any, **kwargs: Any) -> Any:
        with _lookup():
            return super().get_version(*args, **kwargs)


@contextmanager
def _lookup() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, SchemaRegistryError) and error.error_code in _NOT_REGISTERED:
            raise InvalidPost("unknown_schema", "the registry lacks this record's schema") from None
        raise Unavailable(f"{error}: check --registry-url and --registry-login") from None


class _AnyProtobuf(ProtobufDeserializer):
    """Reads whichever message the writer's schema names, where its base needs a compiled class."""

    def __init__(self, client: SchemaRegistryClient) -> None:
        super().__init__(empty_pb2.Empty, None, client)
        self._classes: dict[tuple[object, ...], Any] = {}

    def __call__(self, data: Any, ctx: Any = None) -> Any:
        schema_id: Any = SchemaId("PROTOBUF")
        payload = prefix_schema_id_deserializer(data, ctx, schema_id)
        name = (schema_id.id, schema_id.guid, *schema_id.message_indexes)
        if name not in self._classes:
            schema = self._get_writer_schema(schema_id, None, fmt="serialized")
            file, pool = self._get_parsed_schema(schema)
            self._classes[name] = message_factory.GetMessageClass(
                self._get_message_desc(
                    pool, pool.FindFileByName(file.name), schema_id.message_indexes
                )
            )
        message = self._classes[name].FromString(payload.read())
        return json_format.MessageToDict(
            message,
            always_print_fields_with_no_presence=True,  # or an empty text would be a missing one
            preserving_proto_field_name=True,
            descriptor_pool=message.DESCRIPTOR.file.pool,
        )
