"""Registers, evolves, serialises and deserialises each format. Argument: the registry's URL.

Prints the name of each format that passed, as a line of JSON.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import (
    ProtobufDeserializer,
    ProtobufSerializer,
)
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    json_format,
    message_factory,
)
from google.protobuf.message import Message


def client() -> SchemaRegistryClient:
    """Returns a client with an empty cache, so that it has to ask."""
    return SchemaRegistryClient({"url": sys.argv[1]})


def expect(got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def expect_refusal(call: Callable[[], object], reason: str) -> None:
    try:
        call()
    except SchemaRegistryError as refusal:
        if refusal.http_status_code == 409 and reason in refusal.error_message:
            return
        raise
    raise AssertionError("an incompatible schema was registered")


def check_avro(context: SerializationContext) -> None:
    address = {"type": "record", "name": "shop.Address", "fields": [{"name": "city", "type": "string"}]}
    client().register_schema("address", Schema(json.dumps(address), "AVRO"))

    def user(*more: dict[str, str]) -> Schema:
        fields = [{"name": "home", "type": "shop.Address"}, *more]
        text = json.dumps({"type": "record", "name": "shop.User", "fields": fields})
        return Schema(text, "AVRO", [SchemaReference("shop.Address", "address", 1)])

    old, new = user(), user({"name": "nick", "type": "string", "default": "none"})
    value = {"home": {"city": "Zürich"}}
    first = AvroSerializer(client(), old)(value, context)
    second = AvroSerializer(client(), new)(value | {"nick": "z"}, context)
    expect(AvroDeserializer(client())(second, context), value | {"nick": "z"})
    expect(AvroDeserializer(client(), new)(first, context), value | {"nick": "none"})
    expect(AvroSerializer(client(), old, conf={"auto.register.schemas": False})(value, context), first)

    broken = user({"name": "age", "type": "int"})
    expect(client().test_compatibility("avro-value", broken), False)
    expect_refusal(lambda: AvroSerializer(client(), broken)(value | {"age": 1}, context), "at 'age'")


def check_json(context: SerializationContext) -> None:
    client().register_schema("city", Schema('{"type": "string", "minLength": 1}', "JSON"))

    def user(**more: dict[str, str]) -> Schema:
        properties = {"city": {"$ref": "city.json"}, **more}
        text = json.dumps({"title": "User", "type": "object", "properties": properties, "additionalProperties": False})
        return Schema(text, "JSON", [SchemaReference("city.json", "city", 1)])

    for schema, value in (user(), {"city": "Zürich"}), (user(age={"type": "integer"}), {"city": "Bern", "age": 3}):
        data = JSONSerializer(schema, client())(value, context)
        expect(JSONDeserializer(None, schema_registry_client=client())(data, context), value)
        expect(JSONSerializer(schema, client(), conf={"auto.register.schemas": False})(value, context), data)
    broken = user(age={"type": "string"})
    expect_refusal(lambda: JSONSerializer(broken, client())({"city": "Chur"}, context), "at 'age'")


def compile_user(more: str) -> type[Message]:
    """Returns the class of a nested message that follows a map, in a file with each kind of import."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        decimal = descriptor_pb2.FileDescriptorProto.FromString(decimal_pb2.DESCRIPTOR.serialized_pb)
        (folder / "known").write_bytes(descriptor_pb2.FileDescriptorSet(file=[decimal]).SerializeToString())
        (folder / "address.proto").write_text('syntax = "proto3"; package shop; message Address { string city = 1; }')
        (folder / "user.proto").write_text(f"""syntax = "proto3"; package shop;
            import "address.proto"; import "{decimal.name}";
            import "google/protobuf/timestamp.proto"; import "google/type/money.proto";
            message First {{}}
            message Outer {{
                message Before {{}}
                map<string, First> tags = 1;
                message User {{
                    Address home = 1; google.protobuf.Timestamp seen = 2; google.type.Money credit = 3;
                    confluent.type.Decimal share = 4; {more}
                }}
            }}""")
        protoc = [sys.executable, "-m", "grpc_tools.protoc"]
        flags = ["-I.", "-I" + sysconfig.get_path("purelib"), "--descriptor_set_in=known", "--include_imports", "-oall"]
        subprocess.run([*protoc, *flags, "user.proto"], cwd=folder, check=True)
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString((folder / "all").read_bytes()).file:
            pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Outer.User"))


def check_protobuf(context: SerializationContext) -> None:
    old, new, broken = (compile_user(more) for more in ("", "int32 age = 5;", "string age = 5;"))
    value = {"home": {"city": "Zürich"}, "seen": "2024-02-29T10:11:12Z", "credit": {"units": "7"}}
    for kind, fields in (old, value), (new, value | {"age": 3}):
        message = json_format.ParseDict(fields, kind())
        data = ProtobufSerializer(kind, client())(message, context)
        read = ProtobufDeserializer(new, schema_registry_client=client())(data, context)
        expect(json_format.MessageToDict(read), fields)
        expect(ProtobufSerializer(kind, client(), {"auto.register.schemas": False})(message, context), data)
    expect_refusal(lambda: ProtobufSerializer(broken, client())(broken(), context), "at 'Outer.User.age'")


for topic, check in ("avro", check_avro), ("json", check_json), ("protobuf", check_protobuf):
    check(SerializationContext(topic, MessageField.VALUE))
    expect(client().get_versions(f"{topic}-value"), [1, 2])
    print(json.dumps(client().get_latest_version(f"{topic}-value").schema.schema_type))
