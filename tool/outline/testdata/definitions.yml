# What counts as a definition, for the comparison with ast-grep. NAME is the definition's name.
id: function-javascript
language: JavaScript
rule:
  any:
    - {any: [{kind: function_declaration}, {kind: generator_function_declaration}, {kind: method_definition}], has: {field: name, pattern: $NAME}}
    - {kind: variable_declarator, all: [{has: {field: name, pattern: $NAME}}, {has: {field: value, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: pair, all: [{has: {field: key, pattern: $NAME}}, {has: {field: value, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: assignment_expression, all: [{has: {field: left, pattern: $NAME}}, {has: {field: right, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: field_definition, all: [{has: {field: property, pattern: $NAME}}, {has: {field: value, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
---
id: type-javascript
language: JavaScript
rule:
  any:
    - {any: [{kind: class_declaration}], has: {field: name, pattern: $NAME}}
---
id: function-typescript
language: TypeScript
rule:
  any:
    - {any: [{kind: function_declaration}, {kind: generator_function_declaration}, {kind: method_definition}, {kind: function_signature}, {kind: abstract_method_signature}], has: {field: name, pattern: $NAME}}
    - {kind: variable_declarator, all: [{has: {field: name, pattern: $NAME}}, {has: {field: value, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: pair, all: [{has: {field: key, pattern: $NAME}}, {has: {field: value, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: assignment_expression, all: [{has: {field: left, pattern: $NAME}}, {has: {field: right, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: public_field_definition, all: [{has: {field: name, pattern: $NAME}}, {has: {field: value, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: method_signature, has: {field: name, pattern: $NAME}, not: {inside: {kind: object_type}}}
---
id: type-typescript
language: TypeScript
rule:
  any:
    - {any: [{kind: class_declaration}, {kind: abstract_class_declaration}, {kind: interface_declaration}, {kind: enum_declaration}, {kind: type_alias_declaration}], has: {field: name, pattern: $NAME}}
---
id: function-tsx
language: Tsx
rule:
  any:
    - {any: [{kind: function_declaration}, {kind: generator_function_declaration}, {kind: method_definition}, {kind: function_signature}, {kind: abstract_method_signature}], has: {field: name, pattern: $NAME}}
    - {kind: variable_declarator, all: [{has: {field: name, pattern: $NAME}}, {has: {field: value, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: pair, all: [{has: {field: key, pattern: $NAME}}, {has: {field: value, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: assignment_expression, all: [{has: {field: left, pattern: $NAME}}, {has: {field: right, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: public_field_definition, all: [{has: {field: name, pattern: $NAME}}, {has: {field: value, any: [{kind: arrow_function}, {kind: function_expression}, {kind: generator_function}]}}]}
    - {kind: method_signature, has: {field: name, pattern: $NAME}, not: {inside: {kind: object_type}}}
---
id: type-tsx
language: Tsx
rule:
  any:
    - {any: [{kind: class_declaration}, {kind: abstract_class_declaration}, {kind: interface_declaration}, {kind: enum_declaration}, {kind: type_alias_declaration}], has: {field: name, pattern: $NAME}}
---
id: function-java
language: Java
rule:
  any:
    - {any: [{kind: method_declaration}, {kind: constructor_declaration}, {kind: compact_constructor_declaration}, {kind: annotation_type_element_declaration}], has: {field: name, pattern: $NAME}}
---
id: type-java
language: Java
rule:
  any:
    - {any: [{kind: class_declaration}, {kind: interface_declaration}, {kind: enum_declaration}, {kind: record_declaration}, {kind: annotation_type_declaration}], has: {field: name, pattern: $NAME}}
---
id: function-kotlin
language: Kotlin
rule:
  any:
    - {any: [{kind: function_declaration}], has: {kind: simple_identifier, pattern: $NAME}}
---
id: type-kotlin
language: Kotlin
rule:
  any:
    - {any: [{kind: class_declaration}, {kind: object_declaration}, {kind: type_alias}, {kind: companion_object}], has: {kind: type_identifier, pattern: $NAME}}
---
id: function-rust
language: Rust
rule:
  any:
    - {any: [{kind: function_item}, {kind: function_signature_item}], has: {field: name, pattern: $NAME}}
---
id: type-rust
language: Rust
rule:
  any:
    - {any: [{kind: struct_item}, {kind: enum_item}, {kind: union_item}, {kind: trait_item}, {kind: type_item}, {kind: associated_type}], has: {field: name, pattern: $NAME}}
---
id: function-c
language: C
rule:
  any:
    - {kind: function_definition, all: [{has: {kind: compound_statement}}, {has: {stopBy: {kind: compound_statement}, kind: function_declarator, has: {field: declarator, pattern: $NAME}}}]}
---
id: type-c
language: C
rule:
  any:
    - {any: [{kind: struct_specifier}, {kind: union_specifier}, {kind: enum_specifier}], all: [{has: {field: name, pattern: $NAME}}, {has: {field: body, pattern: $_}}], not: {inside: {kind: type_definition}}}
    - {kind: type_definition, has: {field: declarator, any: [{kind: type_identifier, pattern: $NAME}, {has: {stopBy: end, kind: type_identifier, pattern: $NAME}}]}}
---
id: function-cpp
language: Cpp
rule:
  any:
    - {kind: function_definition, all: [{has: {kind: compound_statement}}, {has: {stopBy: {kind: compound_statement}, kind: function_declarator, has: {field: declarator, pattern: $NAME}}}]}
---
id: type-cpp
language: Cpp
rule:
  any:
    - {any: [{kind: struct_specifier}, {kind: union_specifier}, {kind: enum_specifier}, {kind: class_specifier}], all: [{has: {field: name, pattern: $NAME}}, {has: {field: body, pattern: $_}}], not: {inside: {kind: type_definition}}}
    - {kind: type_definition, has: {field: declarator, any: [{kind: type_identifier, pattern: $NAME}, {has: {stopBy: end, kind: type_identifier, pattern: $NAME}}]}}
    - {any: [{kind: alias_declaration}], has: {field: name, pattern: $NAME}}
---
id: function-csharp
language: CSharp
rule:
  any:
    - {any: [{kind: method_declaration}, {kind: constructor_declaration}, {kind: destructor_declaration}], has: {field: name, pattern: $NAME}}
---
id: type-csharp
language: CSharp
rule:
  any:
    - {any: [{kind: class_declaration}, {kind: struct_declaration}, {kind: interface_declaration}, {kind: enum_declaration}, {kind: record_declaration}, {kind: delegate_declaration}], has: {field: name, pattern: $NAME}}
---
id: function-ruby
language: Ruby
rule:
  any:
    - {any: [{kind: method}, {kind: singleton_method}], has: {field: name, pattern: $NAME}}
---
id: type-ruby
language: Ruby
rule:
  any:
    - {any: [{kind: class}, {kind: module}], has: {field: name, pattern: $NAME}}
---
id: function-elixir
language: Elixir
rule:
  any:
    - {kind: call, all: [{has: {field: target, regex: '^(defp?|defmacrop?|defguardp?|defdelegate)$'}}, {has: {kind: arguments, has: {nthChild: 1, any: [{kind: identifier, pattern: $NAME}, {kind: call, has: {field: target, pattern: $NAME}}, {kind: binary_operator, has: {field: left, any: [{kind: identifier, pattern: $NAME}, {kind: call, has: {field: target, pattern: $NAME}}]}}]}}}]}
---
id: type-elixir
language: Elixir
rule:
  any:
    - {kind: call, all: [{has: {field: target, regex: '^(defmodule|defprotocol)$'}}, {has: {kind: arguments, has: {nthChild: 1, pattern: $NAME}}}]}
---
id: function-solidity
language: Solidity
rule:
  any:
    - {any: [{kind: function_definition}, {kind: modifier_definition}], has: {field: name, pattern: $NAME}}
---
id: type-solidity
language: Solidity
rule:
  any:
    - {any: [{kind: contract_declaration}, {kind: interface_declaration}, {kind: library_declaration}, {kind: struct_declaration}, {kind: enum_declaration}, {kind: event_definition}, {kind: error_declaration}, {kind: user_defined_type_definition}], has: {field: name, pattern: $NAME}}
---
{id: error-javascript, language: JavaScript, rule: {kind: ERROR}}
---
{id: error-typescript, language: TypeScript, rule: {kind: ERROR}}
---
{id: error-tsx, language: Tsx, rule: {kind: ERROR}}
---
{id: error-java, language: Java, rule: {kind: ERROR}}
---
{id: error-kotlin, language: Kotlin, rule: {kind: ERROR}}
---
{id: error-rust, language: Rust, rule: {kind: ERROR}}
---
{id: error-c, language: C, rule: {kind: ERROR}}
---
{id: error-cpp, language: Cpp, rule: {kind: ERROR}}
---
{id: error-csharp, language: CSharp, rule: {kind: ERROR}}
---
{id: error-ruby, language: Ruby, rule: {kind: ERROR}}
---
{id: error-elixir, language: Elixir, rule: {kind: ERROR}}
---
{id: error-solidity, language: Solidity, rule: {kind: ERROR}}
