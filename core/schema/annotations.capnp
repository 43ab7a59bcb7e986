@0xb016c0cf433ec021;
# Marks that steer the generated C++ records (core/codegen) and the JSON writer (plugins/formats).

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rota::wire");

annotation optional @0xa930e252807142d7 (field) :Void;
# A struct is absent when null, a number when it equals its default. std::optional; JSON null.

annotation shared @0x838f4a85995a9090 (field) :Void;
# Immutable, and shared between copies of the record. Shared<T> in C++.

annotation keyedBy @0xee0f1d452d0bd59a (field) :Text;
# A list that is sorted by the named field of its elements. std::map in C++.

annotation gapped @0xd1c7a3be5f204e69 (field) :Void;
# A long list that is edited near one place at a time. GapVector<T> in C++.

annotation ordered @0xe04c8744563f38e4 (struct) :Void;
# Compares field by field in C++.

annotation thousandths @0xa723f32052719ab6 (field) :Void;
# JSON gives whole units.

annotation time @0xc199d009d46279a1 (field) :Void;
# Microseconds since 1970. JSON gives RFC 3339.

annotation duration @0xb4c33e5f39b9a6aa (field) :Void;
# Microseconds. JSON gives seconds.

annotation capitalized @0x97f650b6997bad70 (enum) :Void;
# Names are shown with a capital first letter.

annotation object @0xd40dcb57f999935a (field) :Void;
# JSON gives this list as an object, keyed by each element's first field. The value is the second
# field if there are two, and otherwise an object of the rest.

annotation flatten @0xe3400b05ef4697ea (field) :Void;
# JSON gives this field's members in place of the field.
